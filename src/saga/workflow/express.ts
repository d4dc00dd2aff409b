// Express mode. A step's first attempt is a local activity, and local activities reach history together, at
// the end of their workflow task. If that task is lost, the run that repeats it may stop sooner, and never
// learn how far the lost one came. So it also compensates the steps that are in doubt.
import { proxyLocalActivities } from '@temporalio/workflow';
import { entriesOf, entryOf, verdictOf, type Entry, type Journal } from '../model/journal.js';
import { defaultPolicy } from '../model/policy.js';
import type { LibraryActivities, StartMemo } from '../model/protocol.js';
import type { Job } from './jobs.js';
import type { Step, Steps } from './steps.js';

const { sagaRemember } = proxyLocalActivities<LibraryActivities>({
  startToCloseTimeout: '10s',
  summary: 'Note which steps a lost run may have reached',
});

/** Only such a step runs locally, and so only such a step can be in doubt. */
const canUndoByKey = ({ kind, options }: Step) =>
  kind === 'undoable' &&
  options.undoByKey !== false &&
  !(
    options.batch ??
    options.taskQueue ??
    options.heartbeatTimeoutMs ??
    options.keyLifetimeMs ??
    options.args ??
    options.undoArgs
  );

/** Is told how the flow goes, and says which steps run locally and which are in doubt. */
export class Express {
  private isLocal: boolean;
  /** Steps ran side by side, so one branch's refusal says nothing about the others. */
  private hasBranched = false;
  /** The flow ended on a refusal, which any lost run met too. */
  private endedOnRefusal = false;

  constructor(
    private readonly steps: Steps,
    private readonly start?: StartMemo,
  ) {
    this.isLocal = start?.policy?.mode === 'express' && !start.resumes;
  }

  /**
   * Steps run locally until the first one that a repeat might not reach under a key known beforehand, or
   * whose attempts are limited, since those of a lost run cannot be counted, or that is declared to be long.
   */
  onCall(job: Job, { isAlone }: { isAlone: boolean }): Job {
    this.hasBranched ||= !isAlone;
    const step = this.steps[job.ref.step]!;
    const isLong = job.version >= 2 && (step.options.timeoutMs ?? 0) > defaultPolicy.timeoutMs;
    this.isLocal &&=
      canUndoByKey(step) && job.ref.item === undefined && job.maxAttempts === undefined && !isLong;
    return { ...job, local: this.isLocal };
  }

  /** The call is one of many, or an earlier run has settled it. */
  onQueued({ isAlone }: { isAlone: boolean }) {
    this.hasBranched ||= !isAlone;
    this.isLocal = false;
  }

  /** An operator's resolve reaches the run in a workflow task of its own, which may be lost like any other. */
  onAnswer(entry?: Entry) {
    if (entry?.outcome === 'resolved') this.isLocal = false;
  }

  onRefusalLeftFlow() {
    this.endedOnRefusal = true;
  }

  /** History does not keep the input of a local activity. */
  lostInputOf(journal: Journal, entry: Entry) {
    return journal.express && entry.role !== 'pivot' && entry.input === undefined;
  }

  /** The steps that the journal does not show, but a lost run may have done. */
  stepsInDoubt(journal: Journal): string[] {
    if (journal.inDoubt) return journal.inDoubt;
    const refusedByHand = entriesOf(journal).some(
      (entry) => entry.outcome === 'resolved' && verdictOf(entry) === 'refused',
    );
    // A definition may declare more steps than this run does, as for a second provider.
    const declaredThen = this.start?.steps?.filter((name) => name in this.steps);
    const hasSameSteps = Object.keys(this.steps).join() === declaredThen?.join();
    const isCertain = !this.hasBranched && (refusedByHand || (this.endedOnRefusal && hasSameSteps));
    return Object.entries(this.steps)
      .filter(
        ([step, declared]) =>
          !isCertain && canUndoByKey(declared) && !entryOf(journal, { step, action: 'do' }),
      )
      .map(([step]) => step);
  }

  /** Goes through history, so that declaring another step later does not change how this run replays. */
  async recordStepsInDoubt(journal: Journal): Promise<string[]> {
    if (!journal.express) return [];
    return (await sagaRemember(this.stepsInDoubt(journal))) as string[];
  }
}
