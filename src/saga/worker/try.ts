import { CompleteAsyncError, type Context } from '@temporalio/activity';
import { CancelledFailure, type PayloadConverter } from '@temporalio/common';
import type { Call, SentCall, Undo } from '../model/call.js';
import { endingOfError, endingOfResult, unknownBecause, type Ending } from '../model/receipt.js';
import { unpack } from '../model/values.js';
import type { Breaker } from './breaker.js';
import { withinBudget } from './result-budget.js';

/** Like a local attempt that was too slow, it is repeated as a regular activity and does not count. */
const cannotHandOff = unknownBecause('timeout', 'this try could not be completed from outside');

export interface Tried {
  ending: Ending;
  ms: number;
  thrown?: unknown;
}

/** Makes one call of a step or an undo, and says what came of it. It throws only for a cancel or a hand-off. */
export async function tryOnce(
  context: Context,
  sent: SentCall,
  { breaker, mayHandOff }: { breaker?: Breaker; mayHandOff: boolean },
  activity: (call: Call) => Promise<unknown>,
): Promise<Tried> {
  const converter = context.client.options.loadedDataConverter.payloadConverter;
  const [began, noteEnd] = [performance.now(), breaker?.watch(context, sent)];
  let ending: Ending;
  let thrown: unknown;
  try {
    const call = opened(converter, sent);
    ending = withinBudget(
      context,
      call,
      endingOfResult(converter, await activity(call), (call as Undo).outcome),
    );
  } catch (error) {
    const isHandOff = error instanceof CompleteAsyncError;
    const isCancel = context.cancellationDetails?.cancelRequested && error instanceof CancelledFailure;
    if ((isHandOff && mayHandOff) || isCancel) {
      noteEnd?.(isHandOff || undefined);
      throw error;
    }
    thrown = error;
    ending = isHandOff ? cannotHandOff : endingOfError(converter, error, sent.refusedBy);
  }
  const ms = performance.now() - began;
  noteEnd?.(ending === cannotHandOff || !isSilence(ending));
  return { ending, ms, thrown };
}

/** Whether the provider gave no answer. A failure that is not to be retried is one. */
export const isSilence = ({ outcome, pending, halt }: Ending) => outcome === 'unknown' && !pending && !halt;

/** The call as the activity sees it. */
function opened(converter: PayloadConverter, sent: SentCall): Call {
  const { step, item, action, key, sagaId, sagaStartedAt, timeoutMs, pivot, scheduledBy, pending } = sent;
  const call: Partial<Undo> & Call = { step, action, key, sagaId, sagaStartedAt, timeoutMs, scheduledBy };
  if (item !== undefined) call.item = item;
  if (pivot) call.pivot = pivot;
  if (pending) call.pending = { since: pending.since, result: unpack(converter, pending.result) };
  if (action === 'do') return call;
  const { outcome, input, result } = sent as Undo;
  return Object.assign(call, { outcome, input: unpack(converter, input), result: unpack(converter, result) });
}
