import { condition, workflowInfo } from '@temporalio/workflow';
import { isUndecided, isUndecidedPivot, stateOf, verdictOf, type Entry } from '../model/journal.js';
import { bounded, defaultPolicy, FOREVER_MS, layered, type Policy } from '../model/policy.js';
import type { SagaEvent, StartMemo } from '../model/protocol.js';
import { refOf, type Reason } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { raise } from './events.js';
import { Express } from './express.js';
import { doJob } from './jobs.js';
import { Recall } from './recall.js';
import { Recorder } from './recorder.js';
import { shielded } from './scopes.js';
import type { Steps } from './steps.js';
import { allEnded, type Task, type TaskHost } from './task.js';

/** Holds a run's tasks, and decides whether the saga goes forward or backward. */
export class Runner implements TaskHost {
  readonly recorder = new Recorder();
  readonly journal = this.recorder.journal;
  readonly tasks = new Set<Task>();
  readonly express: Express;
  readonly recall: Recall;
  private readonly raising: Promise<void>[] = [];
  readonly policy: Policy;
  private readonly givenDeadlineMs?: number;
  private wish?: Reason;

  constructor(
    readonly steps: Steps,
    defaults: Partial<Policy> | undefined,
    private readonly start?: StartMemo,
  ) {
    const given = bounded(layered<Partial<Policy>>({}, defaults, start?.policy));
    this.policy = { ...defaultPolicy, ...given };
    this.givenDeadlineMs = given.deadlineMs;
    this.recall = new Recall(this, start);
    this.journal.sagaStartedAt = start?.sagaStartedAt;
    // A client records the mode at the start. Without that, a later run could not know of lost steps.
    this.journal.express = start?.policy?.mode === 'express';
    this.express = new Express(this.journal.express && !start?.resumes, steps, start?.steps);
  }

  /** The `LIBRARY_VERSION` whose rules this run keeps. It is known after the first gate. */
  get version() {
    return (this.start ? this.start.version : this.recall.workerVersion) ?? 1;
  }

  get deadlineMs() {
    if (this.givenDeadlineMs !== undefined) return this.givenDeadlineMs;
    const limits = Object.values(this.steps).map(
      (step) => step.timeLimitMs ?? (this.version >= 2 ? step.options.timeoutMs : 0) ?? 0,
    );
    return Math.min(
      FOREVER_MS,
      limits.reduce((sum, ms) => sum + ms, defaultPolicy.deadlineMs),
    );
  }

  get msToDeadline() {
    return (
      new Date(this.journal.startedAt ?? workflowInfo().startTime).getTime() + this.deadlineMs - Date.now()
    );
  }

  /** Why the saga will be undone, unless a pivot commits it. */
  get reasonToUndo() {
    if (this.journal.committed) return undefined;
    return this.journal.reason?.code ?? this.wish?.code ?? (this.msToDeadline <= 0 ? 'deadline' : undefined);
  }

  /** Whether the flow is to go no further. */
  get stopped() {
    return this.journal.reason !== undefined || this.journal.finished;
  }

  get hasDirection() {
    return this.journal.committed || this.journal.reason !== undefined;
  }

  /** Asks for the saga to be undone at the next gate. The first reason stands. */
  wishToStop(reason: Reason) {
    this.wish ??= reason;
  }

  /** Undoes the saga. That comes too late after the commit, and waits for a pivot's answer. */
  async stop(reason: Reason) {
    this.wishToStop(reason);
    await this.gate();
  }

  async gate() {
    for (let recalling; (recalling = this.recall.catchUp());) await recalling;
    const { committed, reason } = this.journal;
    if (this.wish && !committed && !reason && !Object.values(this.journal.entries).some(isUndecidedPivot)) {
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

  async perform(task: Task, turn?: Promise<unknown>) {
    this.tasks.add(task);
    await turn;
    await shielded(() => task.run());
    task.ended = true;
    // Before the task leaves, so that nobody waiting for it commits on an unknown outcome.
    const { step, item, action } = task.ref;
    if (action === 'do' && !verdictOf(task.entry)) {
      this.wishToStop({ step, item, code: 'outcome_unknown', detail: task.entry?.error?.detail ?? '' });
    }
    this.tasks.delete(task);
  }

  /** Gets the answers that an earlier run was still waiting for. */
  async settleUndecided() {
    const settle = (entry: Entry) => {
      const job = doJob(this.declared(entry.step), refOf(entry), entry.input, this);
      // History does not keep the input of a local activity.
      const onlyByHand = this.journal.express && entry.role !== 'pivot' && entry.input === undefined;
      return this.perform(new ActivityTask(this, job, { onlyByHand }));
    };
    await Promise.all(this.undecided().map(settle));
  }

  async idle() {
    while (this.tasks.size > 0) await allEnded([...this.tasks]);
  }

  /** Resolves when the run may close without losing a step or an event. */
  async drain() {
    await this.idle();
    await Promise.all(this.raising);
  }

  raise(type: SagaEvent['type']) {
    if (type !== 'needs_attention' && !this.policy.outcomeEvents && !this.recall.outcomeEvents) return;
    this.raising.push(shielded(() => raise(type, stateOf(this.journal))));
  }

  declared(name: string) {
    const step = this.steps[name];
    if (!step) throw new Error(`This saga ran the step ${name}, which is no longer declared`);
    return step;
  }

  private undecided() {
    return Object.values(this.journal.entries).filter(isUndecided);
  }
}
