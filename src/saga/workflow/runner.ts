import { ApplicationFailure, CancellationScope, CancelledFailure, condition } from '@temporalio/workflow';

import { Refusal } from '../model/errors.js';
import { entryId, isUndecided, stateOf, verdictOf, type Entry } from '../model/journal.js';
import type { Policy } from '../model/policy.js';
import type { SagaEvent, StartMemo } from '../model/protocol.js';
import { refOf, type Reason, type StepRef } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { ApprovalTask } from './approval-task.js';
import { raise } from './events.js';
import { Express } from './express.js';
import { handed } from './handed.js';
import { doJob, undoJob } from './jobs.js';
import { Recall } from './recall.js';
import { Recorder } from './recorder.js';
import type { Steps } from './steps.js';
import type { Task, TaskHost } from './task.js';

// The journal travels as one payload when a run takes over from another, and Temporal's limit is 2 MiB.
const MAX_SIZE = 1_000_000;

/** Runs a saga's steps and undos, and decides its direction. */
export class Runner implements TaskHost {
  readonly recorder = new Recorder();
  readonly journal = this.recorder.journal;
  readonly tasks = new Set<Task>();
  readonly express: Express;
  /** The step behind each refusal handed to the flow. */
  readonly refusals = new WeakMap<object, Reason>();
  readonly recall: Recall;
  private readonly called = new Set<string>();
  private readonly raising: Promise<void>[] = [];
  private readonly unheard = new Set<StepRef>();
  private size = 0;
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
    for (let recalling; (recalling = this.recall.catchUp());) await recalling;
    const { committed, reason } = this.journal;
    if (this.wish && !committed && !reason && !this.undecided().some((entry) => entry.role === 'pivot')) {
      this.recorder.decide({ type: 'aborted', reason: this.wish });
    }
    for (const task of this.tasks) if (task.moot) task.interrupt();
  }

  /** Notices a reset also while every task is waiting. */
  async watchForResets() {
    for (;;) {
      await condition(() => this.recall.isBehind);
      await this.gate();
    }
  }

  alert() {
    this.raise('needs_attention');
  }

  /** Runs a step for the flow. A step that an earlier run settled answers from the journal. */
  step(name: string, input: unknown, item?: string): Promise<unknown> {
    const ref: StepRef = { step: name, item, action: 'do' };
    this.unheard.add(ref);
    return handed(this.runStep(ref, input), () => this.unheard.delete(ref));
  }

  private async runStep(ref: StepRef, input: unknown) {
    const step = this.declared(ref.step);
    if (this.called.has(entryId(ref))) {
      const message = `${ref.step} was called twice under one key; give each call its own { item }`;
      throw ApplicationFailure.nonRetryable(message, 'duplicate_step');
    }
    this.called.add(entryId(ref));
    this.weigh(input);

    if (this.tasks.size > 0) this.express.branched = true;
    const local = this.express.runsLocally(step, ref.item);
    const task =
      step.timeLimitMs === undefined
        ? new ActivityTask(this, doJob(step, ref, input, this.policy), { local })
        : new ApprovalTask(this, ref, step.timeLimitMs);
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = (other: Task) => this.declared(other.ref.step).kind === 'pivot';
    const ahead = [...this.tasks].filter((other) => isPivot(task) || isPivot(other));
    await this.perform(
      task,
      Promise.all([this.committing, isPivot(task) ? this.approachCommit(ahead) : allEnded(ahead)]),
    );
    return this.answer(ref);
  }

  private async answer(ref: StepRef) {
    const entry = this.recorder.entry(ref);
    const verdict = verdictOf(entry);
    this.weigh(entry?.result);
    if (entry?.outcome === 'resolved') this.express.stopLocalSteps();
    await this.gate();
    this.assertGoingForward();
    if (verdict === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return entry?.result;
    }
    const reason = refusalOf(entry!);
    const refusal = new Refusal(reason.code, reason.detail);
    this.refusals.set(refusal, reason);
    throw refusal;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit() {
    this.assertGoingForward();
    this.committing ??= shielded(async () => {
      await this.approachCommit([...this.tasks]);
      await this.gate();
      if (this.journal.reason || this.journal.finished) return;
      if (!this.journal.committed) this.recorder.decide({ type: 'committed' });
      this.raiseOutcome('confirmed');
    });
    return this.committing;
  }

  /** A flow may deal with a refusal, but may not commit over one that it never looked at. */
  private async approachCommit(running: Task[]) {
    await allEnded(running);
    for (const ref of this.unheard) {
      const entry = this.recorder.entry(ref);
      if (entry && verdictOf(entry) === 'refused') this.wish ??= refusalOf(entry);
    }
  }

  private weigh(value: unknown) {
    this.size += JSON.stringify(value)?.length ?? 0;
    if (this.size > MAX_SIZE)
      this.wish ??= { code: 'saga_too_large', detail: 'its inputs and results are over 1 MB' };
  }

  /** Gets the answers that an earlier run was still waiting for. */
  async settleUndecided() {
    const settle = (entry: Entry) => {
      const job = doJob(this.declared(entry.step), refOf(entry), entry.input, this.policy);
      // History does not keep the input of a local activity.
      const onlyByHand = this.journal.express && entry.role !== 'pivot' && entry.input === undefined;
      return this.perform(new ActivityTask(this, job, { onlyByHand }));
    };
    await Promise.all(this.undecided().map(settle));
  }

  /** Lets running steps settle, then undoes in reverse all that may have taken effect. */
  async unwind() {
    await this.idle();
    await this.gate();
    await this.settleUndecided();
    const { reason, finished } = this.journal;
    if (!reason || finished) return;
    const tried = Object.values(this.journal.entries).filter(
      (entry) => entry.action === 'do' && verdictOf(entry) !== 'refused' && this.declared(entry.step).undo,
    );
    const inDoubt = (await this.express.stepsInDoubt(this.journal)).map((step) => ({ step }));
    const undos: Promise<void>[] = [];
    for (const done of [...tried, ...inDoubt].reverse()) {
      const job = undoJob(this.declared(done.step), done, reason, this.policy);
      const task = new ActivityTask(this, job, { ahead: [...this.tasks] });
      const undo = this.perform(task);
      undos.push(undo);
      await Promise.race([undo, condition(() => task.givesWay)]);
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

function refusalOf({ step, item, error = { code: 'refused', detail: '' } }: Entry): Reason {
  return { step, item, ...error };
}

function unknownOutcome({ ref: { step, item }, entry }: Task): Reason {
  return { step, item, code: 'outcome_unknown', detail: entry?.error?.detail ?? '' };
}
