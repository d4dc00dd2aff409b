import { ApplicationFailure } from '@temporalio/common';
import type { Cause } from './state.js';

abstract class Verdict extends ApplicationFailure implements Cause {
  constructor(
    type: string,
    readonly code: string,
    readonly detail: string,
  ) {
    super(detail || code, type, true);
  }
}

/** A definite no: nothing happened, and this key will never take effect. The step is not undone. */
export class Refusal extends Verdict {
  constructor(code: string, detail = '') {
    super('Refusal', code, detail);
  }
}

/** Neither another try nor an undo is safe. The saga waits for an operator. */
export class NeedsPerson extends Verdict {
  constructor(code: string, detail = '') {
    super('NeedsPerson', code, detail);
  }
}

// The SDK's `instanceof` holds for every ApplicationFailure, so these go by type.
const hasType = (error: unknown, type: string) => error instanceof ApplicationFailure && error.type === type;

export const isRefusal = (error: unknown): error is Refusal => hasType(error, 'Refusal');
export const needsPerson = (error: unknown): error is NeedsPerson => hasType(error, 'NeedsPerson');
