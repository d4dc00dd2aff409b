import { patched, proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { LibraryActivities, StartMemo } from '../model/protocol.js';
import type { Recorder } from './recorder.js';
import { shielded } from './scopes.js';

const { sagaRecall } = proxyActivities<LibraryActivities>({
  startToCloseTimeout: '30s',
  retry: { maximumInterval: '10s' },
  summary: 'Read what earlier runs of this saga did',
});

/** Brings in what other runs of this id did: before a resume, restart or continue-as-new, and after a reset. */
export class Recall {
  /** Whether the worker asked for outcome events, which matters to a run that no client gave a policy. */
  outcomeEvents = false;
  private count = 0;
  private knownRunId = workflowInfo().originalExecutionRunId;
  /** The run has yet to read the runs that it takes over from. */
  isDue: boolean;
  private running?: Promise<void>;

  constructor(
    private readonly recorder: Recorder,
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

  private async recall() {
    const { runId, journal, outcomeEvents } = await sagaRecall();
    this.recorder.observe({ type: 'recalled', journal });
    this.knownRunId = runId;
    this.outcomeEvents = outcomeEvents;
    this.count++;
    this.isDue = false;
    this.running = undefined;
  }

  // A reset replays old history under a new run id, so the id alone would break replay.
  // The patch marker records the point at which the change was first seen.
  private wasReset() {
    const { runId, unsafe } = workflowInfo();
    return (unsafe.isReplaying || runId !== this.knownRunId) && patched(`saga-reset-${this.count}`);
  }
}
