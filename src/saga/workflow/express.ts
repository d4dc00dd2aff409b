// Express mode's bookkeeping. Local activities reach history together, at the end of their workflow
// task. If that task is lost, the re-run may stop sooner and never learn how far the lost run came.
import { proxyLocalActivities } from '@temporalio/workflow';
import { verdictOf, type Journal } from '../model/journal.js';
import type { LibraryActivities } from '../model/protocol.js';
import type { Job } from './round.js';
import type { Step, Steps } from './steps.js';

const { sagaRemember } = proxyLocalActivities<LibraryActivities>({
  startToCloseTimeout: '10s',
  summary: 'Note which steps a lost run may have reached',
});

const mayRunLocally = (step: Step) => step.kind === 'undoable' && step.options.undoByKey !== false;

export class Express {
  /** Steps ran side by side, so one branch's refusal says nothing about the others. */
  branched = false;
  /** The flow ended on a refusal, which any lost run met too. */
  refused = false;

  constructor(
    private local: boolean,
    private readonly steps: Steps,
    private readonly stepsAtStart?: string[],
  ) {}

  /** Steps run locally until the first one that a re-run might not reach under a key known beforehand. */
  runsLocally(step: Step, { call, maxAttempts }: Job) {
    // A re-run repeats a local try, so its tries cannot be counted.
    this.local &&= mayRunLocally(step) && call.item === undefined && maxAttempts === undefined;
    return this.local;
  }

  /** A person's word reaches the run with a task of its own, which may be lost like any other. */
  stopLocalSteps() {
    this.local = false;
  }

  /** The steps that the journal does not show, but a lost run may have done. */
  async stepsInDoubt(journal: Journal): Promise<string[]> {
    if (!journal.express) return [];
    const entries = Object.values(journal.entries);
    const refusedByHand = entries.some(
      (entry) => entry.outcome === 'resolved' && verdictOf(entry) === 'refused',
    );
    const unchanged = Object.keys(this.steps).join() === this.stepsAtStart?.join();
    const certain = !this.branched && (refusedByHand || (this.refused && unchanged));
    const inDoubt = Object.entries(this.steps)
      .filter(([name, step]) => !certain && mayRunLocally(step) && !entries.some(isPlainDoOf(name)))
      .map(([name]) => name);
    // Recorded, so that declaring another step later does not change how this run replays.
    return (await sagaRemember(journal.inDoubt ?? inDoubt)) as string[];
  }
}

const isPlainDoOf = (name: string) => (entry: Journal['entries'][string]) =>
  entry.step === name && entry.action === 'do' && entry.item === undefined;
