import { ApplicationFailure, CancelledFailure, log } from '@temporalio/workflow';
import { entryId, verdictOf } from '../model/journal.js';
import type { StepRef } from '../model/state.js';
import { pack, unpack } from '../model/values.js';
import { ActivityTask } from './activity-task.js';
import { ApprovalTask } from './approval-task.js';
import { doJob } from './jobs.js';
import { reasonFor, Refusals } from './refusals.js';
import type { Runner } from './runner.js';
import { payloadConverter } from './sandbox.js';
import { shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';
import { allEnded, type Task } from './task.js';

// An undo carries its step's input and result in one payload, and Temporal's limit for that is 2 MiB.
const MAX_BYTES = 1_000_000;

/** What happens when a flow calls a step, or the commit. */
export class FlowSteps {
  readonly refusals: Refusals;
  private readonly called = new Set<string>();
  private size = 0;
  private committing?: Promise<void>;

  constructor(private readonly runner: Runner) {
    this.refusals = new Refusals(runner.version);
  }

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
      const [committing, finalSteps] = [this.commit(), callable(true)];
      if (this.runner.version < 2) return finalSteps;
      const committed = () => committing.then(() => (this.assertGoingForward(), finalSteps));
      const then: PromiseLike<unknown>['then'] = (onDone, onError) => committed().then(onDone, onError);
      return { ...finalSteps, then };
    };
    return { ...callable(false), commit } as Saga<S>;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit() {
    const { runner } = this;
    this.assertGoingForward();
    this.refusals.noteMove();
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
    return this.refusals.watch(ref, this.run(ref, input));
  }

  private async run(ref: StepRef, input: unknown) {
    const { runner } = this;
    const step = runner.declared(ref.step);
    if (this.called.has(entryId(ref))) {
      const message = `${ref.step} was called twice under one key; give each call its own { item }`;
      throw ApplicationFailure.nonRetryable(message, 'duplicate_step');
    }
    this.called.add(entryId(ref));
    const move = this.refusals.noteMove();
    const job = doJob(step, ref, this.copy(input), runner);

    const isAlone = runner.tasks.size === 0;
    if (!isAlone) runner.express.branched = true;
    const local = runner.express.runsLocally(step, job);
    const task =
      step.timeLimitMs === undefined
        ? new ActivityTask(runner, job, { local })
        : new ApprovalTask(runner, ref, step.timeLimitMs);
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = (other: Task) => runner.declared(other.ref.step).kind === 'pivot';
    const ahead = [...runner.tasks].filter((other) => isPivot(task) || isPivot(other));
    const turn = isPivot(task) ? this.approachCommit(ahead) : allEnded(ahead);
    await runner.perform(task, Promise.all([this.committing, turn]));
    return this.answer(ref, isAlone ? move : undefined);
  }

  /** The answer comes from the journal, so a step that an earlier run settled is not run again. */
  private async answer(ref: StepRef, loneMove?: number) {
    const entry = this.runner.recorder.entry(ref);
    const result = unpack(payloadConverter(), this.copy(unpack(payloadConverter(), entry?.result)));
    if (entry?.outcome === 'resolved') this.runner.express.stopLocalSteps();
    await this.runner.gate();
    this.assertGoingForward();
    if (verdictOf(entry) === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return result;
    }
    if (loneMove && this.runner.version >= 2) await this.refusals.isolate(ref, loneMove);
    throw this.refusals.errorFor(ref, reasonFor(entry!));
  }

  /** A flow may deal with a refusal, but may not commit over one that it never looked at. */
  private async approachCommit(running: Task[]) {
    await allEnded(running);
    for (const ref of this.refusals.unhandled) {
      const entry = this.runner.recorder.entry(ref);
      if (!entry || verdictOf(entry) !== 'refused') continue;
      log.warn('The saga is undone for a refusal that its flow never checked with isRefusal', {
        step: ref.step,
      });
      this.runner.wishToStop(reasonFor(entry));
    }
  }

  /** A packed copy, so that the flow and the journal never share an object. It counts toward the saga's size. */
  private copy(value: unknown) {
    const { packed, bytes } = pack(payloadConverter(), value);
    this.size += this.runner.version >= 2 ? bytes : (JSON.stringify(packed)?.length ?? 0);
    if (this.size > MAX_BYTES)
      this.runner.wishToStop({ code: 'saga_too_large', detail: 'its inputs and results are over 1 MB' });
    return packed;
  }

  private assertGoingForward() {
    if (this.runner.stopped) throw new CancelledFailure('The saga has stopped');
  }
}
