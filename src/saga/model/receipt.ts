// What an activity's result or failure means. The worker's plugin works this out where the activity ran,
// and the workflow does for an activity that ran without the plugin or was completed from outside.
import { ApplicationFailure, type PayloadConverter } from '@temporalio/common';
import { msOptionalToNumber } from '@temporalio/common/time';
import { NEEDS_PERSON, PENDING, REFUSAL } from './errors.js';
import { entryOf, isPending, type Journal } from './journal.js';
import { refOf, type Cause, type StepRef } from './state.js';
import { MAX_RESULT_BYTES, pack } from './values.js';

const MAX_CODE_CHARS = 100;
const MAX_DETAIL_CHARS = 500;

export interface Ending {
  outcome: 'done' | 'refused' | 'unknown';
  /** Packed. */
  result?: unknown;
  error?: Cause;
  /** The answer was `Pending`, and this is what it waits for. */
  pending?: string;
  /** Further tries are futile. With `person`, not even the undo is safe. */
  halt?: 'tries' | 'person';
  retryAfterMs?: number;
  /** No call was made, because the saga needs this step and it is down. */
  deferredFor?: string;
  /** Since when, in milliseconds since the epoch. */
  downSince?: number;
}

/** How a round of tries ended. The plugin writes it as the activity's result, or into its failure. */
export interface Receipt extends StepRef, Ending {
  at: string;
  attempts: number;
}

export function asReceipt(value: unknown, of?: StepRef): Receipt | undefined {
  const receipt = value as Partial<Receipt> | undefined;
  const isReceipt = receipt?.step && receipt.action && receipt.outcome && receipt.at;
  return isReceipt && (!of || of.step === receipt.step) ? (value as Receipt) : undefined;
}

export function receiptInFailure(failure: unknown): Receipt | undefined {
  return failure instanceof ApplicationFailure ? asReceipt(failure.details?.[0]) : undefined;
}

export const unknownBecause = (code: string, detail: string, halt?: Ending['halt']): Ending => ({
  outcome: 'unknown',
  error: { code: code.slice(0, MAX_CODE_CHARS), detail: detail.slice(0, MAX_DETAIL_CHARS) },
  halt,
});

export const noWorkerOn = (taskQueue?: string | null) =>
  unknownBecause('no_worker', `no worker has taken it from the task queue ${taskQueue}`);

/** `undone` is the outcome of the step, if this is the result of its undo. */
export function endingOfResult(converter: PayloadConverter, result: unknown, undone?: string): Ending {
  if (undone === 'done' && (result as { found?: unknown } | undefined)?.found === false) {
    const detail = 'the step was done, but its undo found nothing: did it go to the wrong place?';
    return unknownBecause('not_found', detail, 'person');
  }
  const { packed, bytes } = pack(converter, result);
  if (bytes > MAX_RESULT_BYTES)
    return unknownBecause('result_too_large', 'the result is over 256 kB', 'tries');
  return { outcome: 'done', result: packed };
}

/** The receipt for an activity's result: the plugin's, or one that is made now for a plain result. */
export function receiptOfResult(
  converter: PayloadConverter,
  journal: Journal,
  ref: StepRef,
  result: unknown,
  at: string,
): Receipt {
  const undone = ref.action === 'undo' ? entryOf(journal, { ...ref, action: 'do' })?.outcome : undefined;
  const attempts = isPending(entryOf(journal, ref)) ? 0 : 1;
  return (
    asReceipt(result, ref) ?? { ...refOf(ref), at, attempts, ...endingOfResult(converter, result, undone) }
  );
}

export function endingOfError(converter: PayloadConverter, error: unknown, refusedBy: string[] = []): Ending {
  const { type, message, details, nonRetryable, nextRetryDelay } = ApplicationFailure.fromError(error);
  const [code, first] = [type ?? 'error', details?.[0]];
  const retryAfterMs = msOptionalToNumber(nextRetryDelay ?? undefined);
  if (type === PENDING) {
    const { result, ...ending } = endingOfResult(converter, first);
    const pending = message.slice(0, MAX_DETAIL_CHARS) || 'an answer';
    return ending.error ? ending : { outcome: 'unknown', pending, result, retryAfterMs };
  }
  if (type === REFUSAL || type === NEEDS_PERSON) {
    const own = typeof first === 'string' ? first : code;
    const ending = unknownBecause(own, message === own ? '' : message, 'person');
    return type === REFUSAL ? { ...ending, outcome: 'refused', halt: 'tries' } : ending;
  }
  if (refusedBy.includes(code)) return { ...unknownBecause(code, message, 'tries'), outcome: 'refused' };
  return { ...unknownBecause(code, message, nonRetryable ? 'tries' : undefined), retryAfterMs };
}

/** What the failure means with which Temporal says how an activity's last try ended. */
export function endingOfTry(converter: PayloadConverter, failure?: Error): Ending | undefined {
  if (failure instanceof ApplicationFailure)
    return receiptInFailure(failure) ?? endingOfError(converter, failure);
  return failure && unknownBecause('no_answer', failure.message);
}
