import { givesWay } from '../model/direction.js';
import { entryOf } from '../model/journal.js';
import type { Resolution } from '../model/protocol.js';
import type { Cause, StepRef } from '../model/state.js';
import type { Events } from './events.js';
import type { Gate } from './gate.js';
import type { Recorder } from './recorder.js';
import { until } from './scopes.js';

export interface TaskParts {
  recorder: Recorder;
  events: Events;
  gate: Gate;
  coordinator: { checkpoint(): Promise<void> };
}

/** A step or a compensation on its way to a verdict. It is what operators act on. */
export abstract class Task {
  /** It is `calling` while an activity is scheduled, and `waiting` before, between and instead of that. */
  protected currentPhase: 'waiting' | 'calling' | 'ended' = 'waiting';
  /** An operator's word, which counts once the task is not calling. */
  protected resolution?: Resolution;

  constructor(
    protected readonly parts: TaskParts,
    readonly ref: StepRef,
  ) {}

  get phase() {
    return this.currentPhase;
  }

  get entry() {
    return entryOf(this.parts.recorder.journal, this.ref);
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
