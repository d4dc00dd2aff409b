import { isUndecided, verdictOf } from '../model/journal.js';
import type { Resolution } from '../model/protocol.js';
import type { StepRef } from '../model/state.js';
import type { Recorder } from './recorder.js';
import { until } from './scopes.js';

/** What a task needs of the saga it belongs to. */
export interface TaskHost {
  recorder: Recorder;
  version: number;
  /** Resolves once the journal is up to date and any wish to stop has been weighed. */
  gate(): Promise<void>;
  raise(type: 'needs_attention'): void;
}

/** A step or an undo on its way to a verdict. It is what operators act on. */
export abstract class Task {
  /** An operator's word, taken once no try is running. */
  resolution?: Resolution;
  trying = false;
  ended = false;

  constructor(
    protected readonly host: TaskHost,
    readonly ref: StepRef,
  ) {}

  get entry() {
    return this.host.recorder.entry(this.ref);
  }

  /** Whether the task may not give up, but goes on until it succeeds or a person settles it. */
  get insists() {
    return this.ref.action === 'undo' || this.host.recorder.journal.committed || isUndecided(this.entry);
  }

  /** Whether nothing is left for it to do. */
  get moot() {
    const { reason, finished } = this.host.recorder.journal;
    return finished || !!verdictOf(this.entry) || (reason !== undefined && !this.insists);
  }

  /** A stuck task goes on in the background, so that it blocks no other. */
  get givesWay() {
    return this.ended || this.entry?.open !== undefined;
  }

  abstract run(): Promise<void>;
  abstract get resolvable(): boolean;
  /** Makes the task look at the saga again, once a try that is running has ended. */
  interrupt() {}
  /** Whether each try needs an allowance: it has a limit of tries, or has asked for a person. */
  get isRationed() {
    return false;
  }
}

/** It wakes only after the flow has dealt with those tasks' answers, a refusal among them. */
export async function allEnded(tasks: Task[]) {
  if (tasks.length > 0) await until(() => tasks.every((task) => task.ended));
}
