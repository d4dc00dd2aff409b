import { isObsolete } from '../model/attempts.js';
import type { Answers } from '../model/batch.js';
import { givesWay } from '../model/direction.js';
import { entryOf, verdictOf, type Entry } from '../model/journal.js';
import type { Resolution } from '../model/protocol.js';
import type { Cause, StepRef } from '../model/state.js';
import type { Deadline } from './deadline.js';
import type { Events } from './events.js';
import type { Gate } from './gate.js';
import type { Recorder } from './recorder.js';
import { until } from './scopes.js';

export interface TaskParts {
  recorder: Recorder;
  events: Events;
  gate: Gate;
  deadline: Deadline;
  capacity: { isOpen: boolean; admit(chars: number): boolean };
  coordinator: { checkpoint(): Promise<void> };
}

/** A step or a compensation on its way to a verdict. It is what operators act on. */
export abstract class Task {
  /** It is `calling` while an activity is scheduled, and `waiting` before, between and instead of that. */
  protected currentPhase: 'waiting' | 'calling' | 'ended' = 'waiting';
  /** An operator's word, which counts once the task is not calling. */
  protected resolution?: Resolution;

  /** How many of the run's slots it takes. */
  readonly slots: number = 1;

  constructor(
    protected readonly parts: TaskParts,
    readonly ref: StepRef,
  ) {}

  get phase() {
    return this.currentPhase;
  }

  get entry(): Entry | undefined {
    return entryOf(this.parts.recorder.journal, this.ref);
  }

  get isObsolete() {
    return isObsolete(this.parts.recorder.journal, this.ref);
  }

  get isUnanswered() {
    return !verdictOf(this.entry);
  }

  /** Whether it is sure to wake the run by the deadline, or soon after. */
  get endsByDeadline() {
    return false;
  }

  get isCallingLocally() {
    return false;
  }

  /** Whether it may go on for long, and would lose its progress or its tries in a new run. */
  get needsThisRun() {
    return false;
  }

  get isBeingResolved() {
    return this.resolution !== undefined;
  }

  /** Whether the next compensation may start. One that gives way goes on beside it. */
  get letsNextStart() {
    return this.phase === 'ended' || givesWay(this.entry);
  }

  abstract run(): Promise<void>;
  abstract get isResolvable(): boolean;

  /** Makes the task decide again, once a running attempt has ended. `lastError` is that of its round so far. */
  interrupt(_lastError?: Cause) {}

  /** As `interrupt`, for an operator's retry. */
  retryNow() {}

  /** Something has happened outside, so a pending step is asked again now. */
  askAgain() {}

  /** Some calls of a batch have ended before the rest. */
  onAnswers(_answers: Answers) {}

  /** Whether news for this call is news for the task. */
  covers({ step, item }: StepRef) {
    return step === this.ref.step && item === this.ref.item;
  }

  /** Its activity will be completed from outside. */
  onHandOff() {}

  resolve(resolution: Resolution) {
    this.resolution = resolution;
    this.interrupt();
  }

  end() {
    this.currentPhase = 'ended';
  }
}

/** A condition is tested when nothing else can run, so the flow has had these tasks' answers by then. */
export async function allEnded(tasks: Task[]) {
  if (tasks.length > 0) await until(() => tasks.every((task) => task.phase === 'ended'));
}

/** It asks the latest first, which is the likeliest to say no. */
export const allLetStart = (ahead: Task[]) => !ahead.findLast((task) => !task.letsNextStart);
