import {
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  workflowInfo,
} from '@temporalio/workflow';
import { keyOf, type Call, type Undo } from '../model/call.js';
import { Refusal } from '../model/errors.js';
import { entryId, isUndecided, stateOf, verdictOf, type Entry } from '../model/journal.js';
import { layered, type Policy, type StepPolicy } from '../model/policy.js';
import type { SagaEvent, StartMemo } from '../model/protocol.js';
import { refOf, type Reason, type StepRef } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { ApprovalTask } from './approval-task.js';
import { raise } from './events.js';
import { Express } from './express.js';
import { Recall } from './recall.js';
import { headline, Recorder } from './recorder.js';
import type { Steps } from './steps.js';
import type { Task, TaskHost } from './task.js';

/** Runs a saga's steps and undos, and decides its direction. */
export class Runner implements TaskHost {
  readonly recorder = new Recorder();
  readonly journal = this.recorder.journal;
  readonly tasks = new Set<Task>();
  readonly express: Express;
  /** The step behind each refusal handed to the flow. */
  readonly refusals = new WeakMap<object, Reason>();
  private readonly recall: Recall;
  private readonly called = new Set<string>();
  private readonly raising: Promise<void>[] = [];
  private wish?: Reason;
  private committing?: Promise<void>;

  constructor(
    private readonly steps: Steps,
    private readonly policy: Policy,
    start?: StartMemo,
  ) {
    this.recall = new Recall(this.recorder, start);
    // A client records the mode at the start. Without that, a later run could not know of lost steps.
    this.journal.express = start?.policy?.mode === 'express';
    this.express = new Express(this.journal.express && !start?.resumes, steps, start?.steps);
  }

  /** Asks for the saga to be undone. That comes too late after the commit, and waits for a pivot's answer. */
  async stop(reason: Reason) {
    this.wish ??= reason;
    await this.gate();
  }

  async gate() {
    await this.recall.catchUp();
    const { committed, reason } = this.journal;
    if (this.wish && !committed && !reason && !this.undecided().some((entry) => entry.role === 'pivot')) {
      this.recorder.decide({ type: 'aborted', reason: this.wish });
    }
    if (this.journal.reason) for (const task of this.tasks) if (!task.insists) task.interrupt();
  }

  alert() {
    this.raise('needs_attention');
  }

  /** Runs a step for the flow. A step that an earlier run settled answers from the journal. */
  async step(name: string, input: unknown, item?: string): Promise<unknown> {
    const step = this.declared(name);
    const ref: StepRef = { step: name, item, action: 'do' };
    if (this.called.has(entryId(ref))) {
      const message = `${name} was called twice under one key; give each call its own { item }`;
      throw ApplicationFailure.nonRetryable(message, 'duplicate_step');
    }
    this.called.add(entryId(ref));

    if (this.tasks.size > 0) this.express.branched = true;
    const local = this.express.runsLocally(step, item);
    const task =
      step.timeLimitMs === undefined
        ? this.doTask(ref, input, local)
        : new ApprovalTask(this, ref, step.timeLimitMs);
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = (other: Task) => this.declared(other.ref.step).kind === 'pivot';
    const ahead = [...this.tasks].filter((other) => isPivot(task) || isPivot(other));
    await this.perform(task, Promise.all([this.committing, allEnded(ahead)]));
    return this.answer(ref);
  }

  private async answer(ref: StepRef) {
    const entry = this.recorder.entry(ref);
    const verdict = verdictOf(entry);
    await this.gate();
    this.assertGoingForward();
    if (verdict === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return entry?.result;
    }
    const { code, detail } = entry?.error ?? { code: 'refused', detail: '' };
    const refusal = new Refusal(code, detail);
    this.refusals.set(refusal, { step: ref.step, item: ref.item, code, detail });
    throw refusal;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit() {
    this.assertGoingForward();
    this.committing ??= shielded(async () => {
      await allEnded([...this.tasks]);
      await this.gate();
      if (this.journal.reason || this.journal.finished) return;
      if (!this.journal.committed) this.recorder.decide({ type: 'committed' });
      this.raiseOutcome('confirmed');
    });
    return this.committing;
  }

  /** Gets the answers that an earlier run was still waiting for. */
  async settleUndecided() {
    await Promise.all(this.undecided().map((entry) => this.perform(this.doTask(refOf(entry), entry.input))));
  }

  /** Lets running steps settle, then undoes in reverse all that may have taken effect. */
  async unwind() {
    await this.idle();
    await this.gate();
    await this.settleUndecided();
    if (this.journal.committed || this.journal.finished) return;
    const tried = Object.values(this.journal.entries).filter(
      (entry) => entry.action === 'do' && verdictOf(entry) !== 'refused' && this.declared(entry.step).undo,
    );
    const inDoubt = (await this.express.stepsInDoubt(this.journal)).map((step) => ({ step }));
    const undos: Promise<void>[] = [];
    for (const done of [...tried, ...inDoubt].reverse()) {
      const task = this.undoTask(done);
      const undo = this.perform(task);
      undos.push(undo);
      // A stuck undo goes on in the background, so that it blocks no other.
      await Promise.race([undo, condition(() => task.ended || task.entry?.open !== undefined)]);
    }
    await Promise.all(undos);
    if (this.journal.finished) return;
    this.recorder.decide({ type: 'finished' });
    this.raiseOutcome('cancelled');
  }

  /** Resolves when the run may close without losing a step or an event. */
  async drain() {
    await this.idle();
    await Promise.all(this.raising);
  }

  private async idle() {
    while (this.tasks.size > 0) await allEnded([...this.tasks]);
  }

  private async perform(task: Task, turn?: Promise<unknown>) {
    this.tasks.add(task);
    await turn;
    await shielded(() => task.run());
    task.ended = true;
    // Before the task leaves, so that nobody waiting for it commits on an unknown outcome.
    if (task.ref.action === 'do' && !verdictOf(task.entry)) this.wish ??= unknownOutcome(task);
    this.tasks.delete(task);
  }

  private doTask(ref: StepRef, input: unknown, local = false) {
    const { kind, activity = '', options } = this.declared(ref.step);
    const call = { ...callFor(ref), pivot: kind === 'pivot' || undefined };
    const policy = layered<StepPolicy>(this.policy, options);
    return new ActivityTask(this, { activity, call, input, policy, summary: `Step ${ref.step}` }, local);
  }

  private undoTask({ step, item, input, result, outcome }: Partial<Entry> & { step: string }) {
    const { undo = '', options } = this.declared(step);
    const call: Undo = {
      ...callFor({ step, item, action: 'undo' }),
      outcome: outcome === 'done' ? 'done' : 'unknown',
      input,
      result,
    };
    const summary = `Undo ${step} (${this.journal.reason && headline(this.journal.reason)})`;
    return new ActivityTask(this, {
      activity: undo,
      call,
      policy: layered<StepPolicy>(this.policy, options),
      summary,
    });
  }

  private declared(name: string) {
    const step = this.steps[name];
    if (!step) throw new Error(`This saga ran the step ${name}, which is no longer declared`);
    return step;
  }

  private undecided() {
    return Object.values(this.journal.entries).filter(isUndecided);
  }

  private assertGoingForward() {
    if (this.journal.reason || this.journal.finished) throw new CancelledFailure('The saga has stopped');
  }

  private raiseOutcome(type: 'confirmed' | 'cancelled') {
    if (this.policy.outcomeEvents || this.recall.outcomeEvents) this.raise(type);
  }

  private raise(type: SagaEvent['type']) {
    this.raising.push(shielded(() => raise(type, stateOf(this.journal))));
  }
}

/** The runner stops work itself, at safe points, so no cancellation from outside may reach it. */
export const shielded = <T>(work: () => Promise<T>) => CancellationScope.nonCancellable(work);

// A condition wakes only after the flow has dealt with those tasks' answers, a refusal among them.
async function allEnded(tasks: Task[]) {
  if (tasks.length > 0) await shielded(() => condition(() => tasks.every((task) => task.ended)));
}

function callFor(ref: StepRef): Call {
  const sagaId = workflowInfo().workflowId;
  return { ...ref, sagaId, key: keyOf(sagaId, ref.step, ref.item) };
}

function unknownOutcome({ ref: { step, item }, entry }: Task): Reason {
  return { step, item, code: 'outcome_unknown', detail: entry?.error?.detail ?? '' };
}
