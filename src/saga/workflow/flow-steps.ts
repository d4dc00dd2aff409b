import { ApplicationFailure, CancelledFailure, condition, log } from '@temporalio/workflow';
import { isFlowOver } from '../model/direction.js';
import { entryId, entryOf, verdictOf } from '../model/journal.js';
import { FOREVER_MS } from '../model/policy.js';
import { PARENT } from '../model/protocol.js';
import type { StepRef } from '../model/state.js';
import { pack, unpack } from '../model/values.js';
import { ActivityTask } from './activity-task.js';
import { ChildTask, tellChildren } from './family.js';
import { doJob, type Job } from './jobs.js';
import type { Parts } from './parts.js';
import { reasonFor, Refusals } from './refusals.js';
import { payloadConverter } from './sandbox.js';
import { shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';
import { allEnded, type Task } from './task.js';
import { assertCallable, parsed } from './validate.js';
import { ApprovalTask, EventTask } from './wait-tasks.js';

// A compensation carries its step's input and result in one payload, and Temporal's limit for that is 2 MiB.
const MAX_BYTES = 1_000_000;

/** What happens when a flow calls a step, or the commit. */
export class FlowSteps {
  readonly refusals: Refusals;
  private readonly called = new Set<string>();
  private size = 0;
  private committing?: Promise<void>;

  constructor(private readonly parts: Omit<Parts, 'recall'>) {
    this.refusals = new Refusals(parts.rules.version);
  }

  /** The steps as the flow's functions. */
  asSaga<S extends Steps>(): Saga<S> {
    const { rules } = this.parts;
    const callable = (final: boolean) =>
      Object.fromEntries(
        Object.entries(rules.steps)
          .filter(([, { kind }]) => (kind === 'final') === final)
          .map(([step]) => [
            step,
            (input: unknown, loop?: { item: string | number }) => {
              const ref = { step, item: loop && String(loop.item), action: 'do' } as const;
              return this.refusals.watch(ref, this.run(ref, input));
            },
          ]),
      );
    const commit = (value?: unknown) => {
      const [committing, finalSteps] = [this.commit(value), callable(true)];
      if (rules.version < 2) return finalSteps;
      const committed = () => committing.then(() => (this.assertGoingForward(), finalSteps));
      const then: PromiseLike<unknown>['then'] = (onDone, onError) => committed().then(onDone, onError);
      return { ...finalSteps, then };
    };
    return { ...callable(false), commit } as Saga<S>;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit(value?: unknown) {
    const { rules, recorder, coordinator, events } = this.parts;
    this.assertGoingForward();
    this.refusals.noteCommit();
    this.committing ??= shielded(async () => {
      await this.approachCommit(coordinator.tasks);
      if (rules.isChild) await this.awaitParent(value);
      await coordinator.checkpoint();
      if (isFlowOver(recorder.journal)) return;
      if (!recorder.journal.committed) recorder.record({ type: 'committed' });
      events.raise('confirmed');
      for (const told of tellChildren(this.parts)) await told;
    });
    return this.committing;
  }

  private async run(ref: StepRef, input: unknown) {
    const { rules, coordinator, express } = this.parts;
    assertCallable(rules, ref);
    if (this.called.has(entryId(ref))) {
      const message = `${ref.step} was called twice under one key; give each call its own { item }`;
      throw ApplicationFailure.nonRetryable(message, 'duplicate_step');
    }
    this.called.add(entryId(ref));
    const move = this.refusals.noteMove();

    const isAlone = coordinator.isIdle;
    const job = express.onCall(doJob(rules, ref, this.copy(input)), { isAlone });
    const task = this.taskFor(job);
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = (other: Task) => rules.step(other.ref.step).kind === 'pivot';
    const ahead = coordinator.tasks.filter((other) => isPivot(task) || isPivot(other));
    const turn = isPivot(task) ? this.approachCommit(ahead) : allEnded(ahead);
    await coordinator.perform(task, Promise.all([this.committing, turn]));
    return this.answer(ref, isAlone ? move : undefined);
  }

  private taskFor(job: Job): Task {
    const { kind, timeLimitMs } = this.parts.rules.step(job.ref.step);
    if (timeLimitMs === undefined) return new (kind === 'child' ? ChildTask : ActivityTask)(this.parts, job);
    return new (kind === 'event' ? EventTask : ApprovalTask)(
      this.parts,
      job.ref,
      Math.min(timeLimitMs, FOREVER_MS),
    );
  }

  /** A child's last step is a pivot. Its input is the value that the parent gets. */
  private async awaitParent(value: unknown) {
    const { rules, coordinator } = this.parts;
    const task = new ActivityTask(this.parts, doJob(rules, PARENT, this.copy(value)));
    await coordinator.perform(task);
    if (verdictOf(task.entry) === 'refused')
      coordinator.requestAbort({ ...reasonFor(task.entry!), step: undefined });
  }

  /** The answer comes from the journal, so a step that an earlier run settled is not run again. */
  private async answer(ref: StepRef, loneMove?: number) {
    const { rules, recorder, coordinator, express } = this.parts;
    const entry = entryOf(recorder.journal, ref);
    const result = unpack(payloadConverter(), this.copy(unpack(payloadConverter(), entry?.result)));
    express.onAnswer(entry);
    await coordinator.checkpoint();
    this.assertGoingForward();
    if (verdictOf(entry) === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return parsed(rules.step(ref.step), ref, result);
    }
    if (loneMove && rules.version >= 2) await this.refusals.isolate(ref, loneMove);
    throw this.refusals.errorFor(ref, reasonFor(entry!));
  }

  /** Resolves when the saga may commit, or an abort has been requested. */
  private approachCommit(running: Task[]) {
    const { rules, recorder, coordinator } = this.parts;
    const checked = this.checkRefusals(running);
    const leftMs = recorder.journal.committed ? 0 : rules.msToWindowEnd(recorder.journal);
    if (leftMs <= 0) return checked;
    const isStopping = () => !!coordinator.requestedAbort || isFlowOver(recorder.journal);
    return Promise.all([
      checked.then(() => recorder.observe({ type: 'inWindow' })),
      shielded(() => condition(isStopping, leftMs, { summary: 'Cancel window' })),
    ]);
  }

  /** A flow may deal with a refusal, but may not commit over one that it never looked at. */
  async checkRefusals(running: Task[]) {
    await allEnded(running);
    for (const ref of this.refusals.unhandled) {
      const entry = entryOf(this.parts.recorder.journal, ref);
      if (!entry || verdictOf(entry) !== 'refused') continue;
      log.warn('The saga is undone for a refusal that its flow never checked with isRefusal', {
        step: ref.step,
      });
      this.parts.coordinator.requestAbort(reasonFor(entry));
    }
  }

  /** A packed copy, so that the flow and the journal never share an object. It counts toward the saga's size. */
  private copy(value: unknown) {
    const { packed, bytes } = pack(payloadConverter(), value);
    this.size += this.parts.rules.version >= 2 ? bytes : (JSON.stringify(value)?.length ?? 0);
    if (this.size > MAX_BYTES)
      this.parts.coordinator.requestAbort({
        code: 'saga_too_large',
        detail: 'its inputs and results are over 1 MB',
      });
    return packed;
  }

  private assertGoingForward() {
    if (isFlowOver(this.parts.recorder.journal)) throw new CancelledFailure('The saga has stopped');
  }
}
