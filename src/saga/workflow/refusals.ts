// A flow may go on after a refusal, but only if it knows of it. That it awaited the step does not show this:
// a `Promise.race` that has been won still listens to the losers, and drops what they say.
import { Refusal } from '../model/errors.js';
import type { Entry } from '../model/journal.js';
import type { Reason, StepRef } from '../model/state.js';
import { nextTurn } from './scopes.js';

export const reasonFor = ({ step, item, error = { code: 'refused', detail: '' } }: Entry): Reason => ({
  step,
  item,
  ...error,
});

const ignore = () => {};

/** Hands steps' answers to the flow, and notes which refusals it has dealt with. */
export class Refusals {
  /** The calls whose refusal, should there be one, the flow has not dealt with. */
  readonly unhandled = new Set<StepRef>();
  private readonly reasons = new WeakMap<object, Reason>();
  private moves = 0;
  private isCommitting = false;
  private justRefused?: StepRef;

  /** Under version 1, to listen to a step is to deal with its refusal. */
  constructor(private readonly version: number) {}

  /** Notes that the flow has called a step or the commit, and returns the number of that move. */
  noteMove() {
    if (this.justRefused) this.unhandled.delete(this.justRefused);
    return ++this.moves;
  }

  /** From here on, whatever looks at a refusal is a branch that the flow has left behind. */
  noteCommit() {
    this.noteMove();
    this.isCommitting = true;
  }

  /** A step's promise as the flow gets it. The flow may await it late or never. */
  watch<T>(ref: StepRef, promise: Promise<T>): Promise<T> {
    this.unhandled.add(ref);
    // An early rejection would otherwise stall the run as unhandled.
    promise.catch(ignore);
    if (this.version >= 2) {
      promise.catch = (onError) => promise.then(undefined, onError && this.handler(ref, onError));
      return promise;
    }
    const listened = () => (this.unhandled.delete(ref), promise);
    return {
      then: (onDone, onError) => listened().then(onDone, onError),
      catch: (onError) => listened().catch(onError),
      finally: (onEnd) => listened().finally(onEnd),
      [Symbol.toStringTag]: 'Promise',
    };
  }

  /** A `catch` on the step itself deals with its refusal, unless it throws. */
  private handler<T>(ref: StepRef, onError: (error: unknown) => T | PromiseLike<T>) {
    return async (error: unknown) => {
      this.unhandled.delete(ref);
      try {
        return await onError(error);
      } catch (thrown) {
        if (thrown === error) this.unhandled.add(ref);
        throw thrown;
      }
    };
  }

  /** The error for a refused step. To look at it, as `isRefusal` does, is to deal with it. */
  errorFor(ref: StepRef, reason: Reason): Refusal {
    const error = new Proxy(new Refusal(reason.code, reason.detail), {
      get: (refusal, field) => (this.isCommitting || this.unhandled.delete(ref), Reflect.get(refusal, field)),
    });
    this.reasons.set(error, reason);
    return error;
  }

  /**
   * A bare `catch` looks at nothing, but it goes on because of the refusal. So the refusal of a step that ran
   * alone is thrown in a turn of its own, and a move of the flow within that turn counts as dealing with it.
   */
  async isolate(ref: StepRef, move: number) {
    if (move !== this.moves) return;
    // The first turn is shared with any `condition` of the flow's own that has just come true.
    await nextTurn().then(() => nextTurn());
    if (move !== this.moves) return;
    this.justRefused = ref;
    void nextTurn().then(() => (this.justRefused = undefined));
  }

  /** The step behind an error, if that is one of its refusals. */
  reasonOf(error: object) {
    return this.reasons.get(error);
  }
}
