import { ActivityFailure, patched, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { joinPages } from '../model/merge.js';
import type { LibraryActivities, Recalled, StartMemo } from '../model/protocol.js';
import type { Events } from './events.js';
import { now, type Recorder } from './recorder.js';
import type { Rules } from './rules.js';
import { shielded } from './scopes.js';

/** Brings in what other runs of this id did: before a takeover, restart or continue-as-new, and after a reset. */
export class Recall {
  /** Whether the worker asked for outcome events, which matters to a run that no client gave a policy. */
  outcomeEvents = false;
  /** The version of the worker that first recalled, which is that of a run that no client started. */
  workerVersion?: number;
  /** How many times it has recalled. */
  count = 0;
  private knownRunId = workflowInfo().originalExecutionRunId;
  /** The run has yet to read the runs that it takes over from. */
  private isDue: boolean;
  private running?: Promise<void>;

  constructor(
    private readonly parts: { recorder: Recorder; rules: Rules; events: Events },
    start?: StartMemo,
  ) {
    this.isDue = !start || !!start.resumes || !!workflowInfo().continuedFromExecutionRunId;
  }

  /** Await this before anything that cannot be taken back. Undefined when there is nothing to wait for. */
  catchUp(): Promise<void> | undefined {
    if (this.isBehind) this.running ??= shielded(() => this.recall());
    return this.running;
  }

  get isBehind() {
    return this.isDue || this.running !== undefined || this.wasReset();
  }

  /** As `isBehind`, for an update's validator, which never replays and may not write a marker. */
  get mayBeBehind() {
    return this.isDue || workflowInfo().runId !== this.knownRunId;
  }

  private async recall() {
    const pages = [await this.read()];
    for (let next; (next = pages.at(-1)!.next);) pages.push(await this.read(next));
    const { runId, outcomeEvents, version = 1 } = pages[0]!;
    this.parts.recorder.observe({
      type: 'recalled',
      journal: joinPages(pages.map(({ journal }) => journal)),
    });
    this.workerVersion ??= version;
    this.knownRunId = runId;
    this.outcomeEvents = outcomeEvents;
    this.count++;
    this.isDue = false;
    this.running = undefined;
  }

  /** Like a compensation, it calls a person when it is out of attempts, and goes on. */
  private async read(from?: number): Promise<Recalled> {
    const { recorder, rules, events } = this.parts;
    const { policy } = rules;
    const { sagaRecall } = proxyActivities<LibraryActivities>({
      startToCloseTimeout: '30s',
      retry: {
        maximumAttempts: recorder.journal.blocked ? undefined : policy.undoAttempts,
        initialInterval: Math.min(policy.retryIntervalMs, 1000),
        maximumInterval: '10s',
      },
      summary: 'Read what earlier runs of this saga did',
    });
    try {
      return await sagaRecall(from);
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
      if (!recorder.journal.blocked) {
        recorder.record({
          type: 'blocked',
          at: now(),
          lastError: `takeover_failed: ${error.cause?.message}`,
        });
        events.raise('needs_attention');
      }
      return this.read(from);
    }
  }

  // A reset replays old history under a new run id, so the id alone would break replay.
  // The patch marker records the point at which the change was first seen.
  private wasReset() {
    const { runId, unsafe } = workflowInfo();
    return (unsafe.isReplaying || runId !== this.knownRunId) && patched(`saga-reset-${this.count}`);
  }
}
