import { log } from '@temporalio/activity';
import { ScheduleAlreadyRunning, type Client } from '@temporalio/client';
import { Finder, type SagaSummary } from '../history/list.js';
import { stateOfRun } from '../history/state.js';
import { fetchEvents, readRun } from '../history/runs.js';
import { raiseAlert } from '../client/alert.js';
import { keepVisible } from '../client/takeover.js';
import { allRows, quoted } from '../history/visibility.js';
import type { SagaState } from '../model/state.js';

export async function scheduleWatchdog(client: Client, taskQueue: string, every: number) {
  const scheduleId = `saga-watchdog-${taskQueue}`;
  const spec = { intervals: [{ every }] };
  try {
    await client.schedule.create({
      scheduleId,
      spec,
      action: { type: 'startWorkflow', workflowType: 'sagaWatchdog', taskQueue },
      policies: { catchupWindow: '1 minute' },
    });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    await client.schedule.getHandle(scheduleId).update((schedule) => ({ ...schedule, spec }));
  }
}

/** Looks after a task queue's terminated and stalled runs, which run no code of their own. */
export class Watchdog {
  private readonly finder: Finder;
  private readonly alerted = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {
    this.finder = new Finder(client);
  }

  async attendStopped() {
    const query = `TaskQueue = ${quoted(this.taskQueue)} AND ${await this.finder.stopped()}`;
    for await (const saga of this.finder.all(query)) {
      // One saga's trouble must not silence the alerts of the others.
      await this.attend(saga).catch((error: unknown) =>
        log.warn('Could not attend to a stopped saga', { sagaId: saga.id, error }),
      );
    }
  }

  private async attend(saga: SagaSummary) {
    const { client } = this;
    const { id, runId, since, stalled } = saga;
    // The id makes it one alert, however many workers look.
    const eventId = `saga-event:${id}:${runId}:${stalled ? await this.lastProgress(saga) : since}`;
    if (stalled && this.alerted.has(eventId)) return;

    const run = await readRun(client, id, runId).catch(async (error: unknown) => {
      // A run that cannot be read, for want of a key say, needs a person all the more.
      const lastError = `unreadable: ${error}`;
      await this.alert(eventId, saga, {
        open: [{ step: 'workflow', action: 'undo', since: since!, lastError }],
      });
    });
    if (!run) return;
    if (!run.isPlaceholder) await this.alert(eventId, saga, await stateOfRun(client, run));
    if (run.stopped) await keepVisible(client, run);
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

  /** Under a retention of years, a run a minute would bury the sagas. */
  async deleteOwnRuns() {
    const { workflowService, options } = this.client;
    const query = `TaskQueue = ${quoted(this.taskQueue)} AND WorkflowType = 'sagaWatchdog' AND ExecutionStatus = 'Completed'`;
    for await (const { execution } of allRows(this.client, query)) {
      await workflowService
        .deleteWorkflowExecution({ namespace: options.namespace, workflowExecution: execution })
        .catch((error: unknown) => log.debug('Could not delete an old watchdog run', { error }));
    }
  }
}
