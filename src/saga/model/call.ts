import { ApplicationFailure } from '@temporalio/common';
import type { Cause, StepRef } from './state.js';

/** The last argument of every step's activity. */
export interface Call extends StepRef {
  /** The idempotency key: the same on every try, in every run, and for the step's undo. */
  key: string;
  /** The workflow id. */
  sagaId: string;
  /**
   * When the saga began. It tells this saga from an earlier one of the same id, whose history has expired
   * and whose keys are the same. Absent for a saga that version 0.1 started.
   */
  sagaStartedAt?: string;
  /** How long this try may take. */
  timeoutMs?: number;
  /** Set on the step whose answer decides the saga's direction. */
  pivot?: true;
  /** The run that scheduled this call. Never make it part of a key. */
  scheduledBy?: string;
}

/** The only argument of an undo. An undo that cannot work with what it gets throws `NeedsPerson`. */
export interface Undo<Input = unknown, Result = unknown> extends Call {
  /** `unknown`: the step may or may not have taken effect, and its request may still be on its way. */
  outcome: 'done' | 'unknown';
  /** Absent only in express mode, for a step that a lost run may have reached. */
  input?: Input;
  result?: Result;
}

/** How a round of tries ended. The worker writes it as the activity's result, or into its failure. */
export interface Receipt extends StepRef {
  outcome: 'done' | 'refused' | 'unknown';
  at: string;
  attempts: number;
  result?: unknown;
  error?: Cause;
  /** Further tries are futile. With `person`, not even the undo is safe. */
  halt?: 'tries' | 'person';
  retryAfterMs?: number;
}

/** Encoded, so that a key fits in an HTTP header and no two steps share one. */
export function keyOf(sagaId: string, step: string, item?: string): string {
  return (item === undefined ? [sagaId, step] : [sagaId, step, item]).map(encodeURIComponent).join(':');
}

/** The parts of a key that `keyOf` made. Undefined for any other text. */
export function partsOf(key: string): { sagaId: string; step: string; item?: string } | undefined {
  try {
    const [sagaId, step, item, ...rest] = key.split(':').map(decodeURIComponent);
    return sagaId && step && rest.length === 0 ? { sagaId, step, item } : undefined;
  } catch {
    return undefined;
  }
}

/** The call behind an activity's arguments, if the activity is a saga step. */
export function callIn(args: unknown[]): Call | undefined {
  const last = args.at(-1) as Partial<Call> | undefined;
  return last?.key && last.sagaId && last.step && last.action ? (last as Call) : undefined;
}

export function asReceipt(value: unknown): Receipt | undefined {
  const receipt = value as Partial<Receipt> | undefined;
  return receipt?.step && receipt.action && receipt.outcome && receipt.at ? (value as Receipt) : undefined;
}

export function receiptInFailure(failure: unknown): Receipt | undefined {
  return failure instanceof ApplicationFailure ? asReceipt(failure.details?.[0]) : undefined;
}
