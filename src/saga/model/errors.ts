import { ApplicationFailure } from '@temporalio/common';
import { FOREVER_MS } from './policy.js';
import type { Cause } from './state.js';

/** The failure types by which an activity in any language gives these answers. */
export const [REFUSAL, NEEDS_PERSON, PENDING] = ['Refusal', 'NeedsPerson', 'Pending'] as const;

abstract class Verdict extends ApplicationFailure implements Cause {
  constructor(
    type: string,
    readonly code: string,
    readonly detail: string,
  ) {
    // A worker without the plugin sends only the failure, so the code travels in its details.
    super(detail || code, type, true, [code]);
  }
}

/** A definite no: nothing happened, and this key will never take effect. The step is not undone. */
export class Refusal extends Verdict {
  constructor(code: string, detail = '') {
    super(REFUSAL, code, detail);
  }
}

/** Neither another try nor an undo is safe. The saga waits for an operator. */
export class NeedsPerson extends Verdict {
  constructor(code: string, detail = '') {
    super(NEEDS_PERSON, code, detail);
  }
}

export interface PendingOptions {
  /** When to ask again. Default: waits that double from `retryIntervalMs` up to a minute. */
  checkAgainMs?: number;
  /** What it waits for, shown under `waiting`. */
  detail?: string;
  /** What is known so far, such as the provider's id. The next call gets it, and so does the undo. */
  result?: unknown;
}

/** Accepted, but not finished. The step or undo is asked again under its key, and uses up no tries. */
export class Pending extends ApplicationFailure {
  constructor({ checkAgainMs = 0, detail = '', result }: PendingOptions = {}) {
    const delay = checkAgainMs > 0 ? Math.ceil(Math.min(checkAgainMs, FOREVER_MS)) : undefined;
    super(detail, PENDING, false, result === undefined ? [] : [result], undefined, delay, 'BENIGN');
  }
}

// The SDK's `instanceof` holds for every ApplicationFailure, so this goes by type.
export const isRefusal = (error: unknown): error is Refusal =>
  error instanceof ApplicationFailure && error.type === REFUSAL;
