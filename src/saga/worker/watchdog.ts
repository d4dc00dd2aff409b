import { setTimeout } from 'node:timers/promises';
import { ScheduleNotFoundError, type Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import { Finder, type SagaSummary } from '../history/list.js';
import { stateOfRun } from '../history/state.js';
import { fetchEvents, readRun } from '../history/runs.js';
import { raiseAlert } from '../client/alert.js';
import { keepVisible } from '../client/takeover.js';
import { quoted } from '../history/visibility.js';
import type { SagaState } from '../model/state.js';

/** Looks after a task queue's terminated and stalled runs, which run no code of their own. */
export class Watchdog {
  private readonly finder: Finder;
  private readonly alerted = new Set<string>();
  /** The stopped runs that can have no placeholder, and are slow to read again. */
  private readonly tooLarge = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
    private readonly log: Logger,
  ) {
    this.finder = new Finder(client);
  }

  /** Looks until `signal` aborts. A look is a list call, which Temporal Cloud does not bill. */
  async keepWatch(everyMs: number, signal: AbortSignal) {
    // Version 0.1 had a schedule do this, at three billable Actions for each look.
    await this.client.schedule
      .getHandle(`saga-watchdog-${this.taskQueue}`)
      .delete()
      .catch((error: unknown) => {
        if (!(error instanceof ScheduleNotFoundError))
          this.log.warn("Could not delete the watchdog's schedule", { error });
      });
    while (await setTimeout(everyMs, true, { signal }).catch(() => false)) {
      await this.attendStopped().catch(
        (error: unknown) => signal.aborted || this.log.warn('Could not look for stopped sagas', { error }),
      );
    }
  }

  async attendStopped() {
    const query = `TaskQueue = ${quoted(this.taskQueue)} AND ${await this.finder.stopped()}`;
    for await (const saga of this.finder.allStopped(query)) {
      // One saga's trouble must not silence the alerts of the others.
      await this.attend(saga).catch((error: unknown) =>
        this.log.warn('Could not attend to a stopped saga', { sagaId: saga.id, error }),
      );
    }
  }

  private async attend(saga: SagaSummary) {
    const { client } = this;
    const { id, runId, since, stalled } = saga;
    // The id makes it one alert, however many workers look.
    const eventId = `saga-event:${id}:${runId}:${stalled ? await this.lastProgress(saga) : since}`;
    if ((stalled && this.alerted.has(eventId)) || this.tooLarge.has(runId)) return;

    const run = await readRun(client, id, runId).catch(async (error: unknown) => {
      // A run that cannot be read, for want of a key say, needs a person all the more.
      const lastError = `unreadable: ${error}`;
      await this.alert(eventId, saga, {
        open: [{ step: 'workflow', action: 'undo', since: since!, lastError }],
      });
    });
    if (!run) return;
    if (!run.isPlaceholder) await this.alert(eventId, saga, await stateOfRun(client, run));
    if (run.stopped && !(await keepVisible(client, run))) this.tooLarge.add(runId);
  }

  /** Tells one stall of a run from the next. */
  private async lastProgress({ id, runId }: SagaSummary) {
    const events = await fetchEvents(this.client, id, runId);
    return events.findLast((event) => event.workflowTaskCompletedEventAttributes)?.eventId ?? 0;
  }

  private async alert(
    workflowId: string,
    { id: sagaId, workflowType }: SagaSummary,
    { reason, open }: Pick<SagaState, 'reason' | 'open'>,
  ) {
    if (open.length === 0 || this.alerted.has(workflowId)) return;
    await raiseAlert(
      this.client,
      { eventId: workflowId, taskQueue: this.taskQueue },
      { sagaId, workflowType, reason, open },
    );
    this.alerted.add(workflowId);
  }
}
