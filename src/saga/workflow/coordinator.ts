import { condition } from '@temporalio/workflow';
import { mayAbort } from '../model/direction.js';
import type { Reason } from '../model/state.js';
import type { Deadline } from './deadline.js';
import type { Recall } from './recall.js';
import type { Recorder } from './recorder.js';
import { shielded } from './scopes.js';
import { Slots } from './slots.js';
import { allEnded, type Task } from './task.js';

/**
 * Owns the run's tasks, and the request to abort. Anything may request an abort at any time, but it takes
 * effect only at a checkpoint, so the direction never changes between a task's decision and its call.
 */
export class Coordinator {
  readonly slots = new Slots();
  private readonly running = new Set<Task>();
  private abortReason?: Reason;
  /** Names the state of the saga in which the tasks were last told whether they are still needed. */
  private sweptAt?: string;

  constructor(
    private readonly recorder: Recorder,
    private readonly recall: Recall,
    private readonly deadline: Deadline,
  ) {}

  get tasks(): Task[] {
    return [...this.running];
  }

  get isIdle() {
    return this.running.size === 0;
  }

  /** The first reason for which an abort was requested, whether or not it has taken effect. */
  get requestedAbort() {
    return this.abortReason;
  }

  requestAbort(reason: Reason) {
    this.abortReason ??= this.deadline.reasonIfPassed() ?? reason;
  }

  /** Requests an abort and passes a checkpoint. A commit or a pivot may still keep it from taking effect. */
  async abort(reason: Reason) {
    this.requestAbort(reason);
    await this.checkpoint();
  }

  /** Await this before anything that cannot be taken back. The journal is then up to date. */
  async checkpoint() {
    const { journal } = this.recorder;
    for (let recalling; (recalling = this.recall.catchUp());) await recalling;
    this.abortReason ??= this.deadline.reasonIfPassed();
    if (this.abortReason && mayAbort(this.recorder.active))
      this.recorder.record({ type: 'aborted', reason: this.abortReason });
    // Nothing else makes a task obsolete behind its back, and to ask each at every checkpoint is quadratic.
    const state = `${!!journal.reason} ${journal.finished} ${this.recall.count}`;
    if (state !== this.sweptAt) for (const task of this.running) if (task.isObsolete) task.interrupt();
    this.sweptAt = state;
  }

  /** Passes a checkpoint after each reset, which no task would do while all are waiting. */
  async watchForResets() {
    for (;;) {
      await condition(() => this.recall.isBehind);
      await this.checkpoint();
    }
  }

  /** Runs a task to its end, once `turn` has resolved. */
  async perform(task: Task, turn?: Promise<unknown>) {
    this.running.add(task);
    this.slots.take(task.ref, task.slots);
    await turn;
    await shielded(() => task.run());
    task.end();
    // Requested before the task is removed, so that a commit that waits for it finds the request.
    const { step, item, action } = task.ref;
    if (action === 'do' && task.isUnanswered)
      this.requestAbort({ step, item, code: 'outcome_unknown', detail: task.entry?.error?.detail ?? '' });
    this.running.delete(task);
    this.slots.free(task.ref, task.slots);
  }

  async untilIdle() {
    while (!this.isIdle) await allEnded(this.tasks);
  }
}
