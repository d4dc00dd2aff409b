import { ApplicationFailure, CancelledFailure } from '@temporalio/workflow';
import { Refusal } from '../model/errors.js';
import { entryId, verdictOf, type Entry } from '../model/journal.js';
import type { Reason, StepRef } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { ApprovalTask } from './approval-task.js';
import { handed } from './handed.js';
import { doJob } from './jobs.js';
import type { Runner } from './runner.js';
import { shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';
import { allEnded, type Task } from './task.js';

// The journal travels as one payload when a run takes over from another, and Temporal's limit is 2 MiB.
const MAX_SIZE = 1_000_000;

/** What happens when a flow calls a step, or the commit. */
export class FlowSteps {
  /** The step behind each refusal handed to the flow. */
  readonly refusals = new WeakMap<object, Reason>();
  private readonly called = new Set<string>();
  private readonly unheard = new Set<StepRef>();
  private size = 0;
  private committing?: Promise<void>;

  constructor(private readonly runner: Runner) {}

  /** The steps as the flow's functions. */
  asSaga<S extends Steps>(): Saga<S> {
    const callable = (final: boolean) =>
      Object.fromEntries(
        Object.entries(this.runner.steps)
          .filter(([, { kind }]) => (kind === 'final') === final)
          .map(([step]) => [
            step,
            (input: unknown, round?: { item: string | number }) =>
              this.call({ step, item: round && String(round.item), action: 'do' }, input),
          ]),
      );
    const commit = () => {
      void this.commit();
      return callable(true);
    };
    return { ...callable(false), commit } as Saga<S>;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit() {
    const { runner } = this;
    this.assertGoingForward();
    this.committing ??= shielded(async () => {
      await this.approachCommit([...runner.tasks]);
      await runner.gate();
      if (runner.stopped) return;
      if (!runner.journal.committed) runner.recorder.decide({ type: 'committed' });
      runner.raise('confirmed');
    });
    return this.committing;
  }

  private call(ref: StepRef, input: unknown) {
    this.unheard.add(ref);
    return handed(this.run(ref, input), () => this.unheard.delete(ref));
  }

  private async run(ref: StepRef, input: unknown) {
    const { runner } = this;
    const step = runner.declared(ref.step);
    if (this.called.has(entryId(ref))) {
      const message = `${ref.step} was called twice under one key; give each call its own { item }`;
      throw ApplicationFailure.nonRetryable(message, 'duplicate_step');
    }
    this.called.add(entryId(ref));
    this.weigh(input);

    if (runner.tasks.size > 0) runner.express.branched = true;
    const local = runner.express.runsLocally(step, ref.item);
    const task =
      step.timeLimitMs === undefined
        ? new ActivityTask(runner, doJob(step, ref, input, runner.policy), { local })
        : new ApprovalTask(runner, ref, step.timeLimitMs);
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = (other: Task) => runner.declared(other.ref.step).kind === 'pivot';
    const ahead = [...runner.tasks].filter((other) => isPivot(task) || isPivot(other));
    const turn = isPivot(task) ? this.approachCommit(ahead) : allEnded(ahead);
    await runner.perform(task, Promise.all([this.committing, turn]));
    return this.answer(task.entry);
  }

  /** The answer comes from the journal, so a step that an earlier run settled is not run again. */
  private async answer(entry?: Entry) {
    this.weigh(entry?.result);
    if (entry?.outcome === 'resolved') this.runner.express.stopLocalSteps();
    await this.runner.gate();
    this.assertGoingForward();
    if (verdictOf(entry) === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return entry?.result;
    }
    const reason = refusalOf(entry!);
    const refusal = new Refusal(reason.code, reason.detail);
    this.refusals.set(refusal, reason);
    throw refusal;
  }

  /** A flow may deal with a refusal, but may not commit over one that it never looked at. */
  private async approachCommit(running: Task[]) {
    await allEnded(running);
    for (const ref of this.unheard) {
      const entry = this.runner.recorder.entry(ref);
      if (entry && verdictOf(entry) === 'refused') this.runner.wishToStop(refusalOf(entry));
    }
  }

  private weigh(value: unknown) {
    this.size += JSON.stringify(value)?.length ?? 0;
    if (this.size <= MAX_SIZE) return;
    this.runner.wishToStop({ code: 'saga_too_large', detail: 'its inputs and results are over 1 MB' });
  }

  private assertGoingForward() {
    if (this.runner.stopped) throw new CancelledFailure('The saga has stopped');
  }
}

function refusalOf({ step, item, error = { code: 'refused', detail: '' } }: Entry): Reason {
  return { step, item, ...error };
}
