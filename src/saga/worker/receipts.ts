import { isDeepStrictEqual } from 'node:util';
import { CompleteAsyncError, type Context } from '@temporalio/activity';
import { ApplicationFailure, CancelledFailure, type PayloadConverter } from '@temporalio/common';
import type { ActivityInterceptors } from '@temporalio/worker';
import { callIn, type Call, type SentCall, type Undo } from '../model/call.js';
import { CUT_OFF_BY_RESET, signals, TOO_LATE } from '../model/protocol.js';
import { endingOfError, endingOfResult, unknownBecause, type Ending } from '../model/receipt.js';
import { refOf } from '../model/state.js';
import { unpack } from '../model/values.js';
import { calls } from './current-step.js';
import { measure } from './measure.js';

/** Each tells the workflow the same, and a round may have no end of tries. */
const MAX_HAND_OFF_SIGNALS = 10;

/** Turns whatever a step's activity returns or throws into a receipt, and measures it. */
export function writeReceipts(context: Context): ActivityInterceptors {
  return {
    inbound: {
      async execute(input, next) {
        const sent = callIn(input.args);
        if (!sent) return next(input);
        const { info, client } = context;
        // A reset copies pending activities, although the earlier run may have settled them since.
        if (sent.scheduledBy && sent.scheduledBy !== info.workflowExecution?.runId) {
          throw ApplicationFailure.nonRetryable('scheduled before a reset', CUT_OFF_BY_RESET);
        }
        if (Date.now() > (sent.notAfter ?? Infinity))
          throw ApplicationFailure.nonRetryable('its time is up', TOO_LATE);
        const began = performance.now();
        const converter = client.options.loadedDataConverter.payloadConverter;
        let ending: Ending;
        let thrown: unknown;
        try {
          const call = opened(converter, sent);
          calls.set(context, call);
          const args = [...input.args.slice(0, -1), ...(sent.positional ? [] : [call])];
          ending = endingOfResult(converter, await next({ ...input, args }), (call as Undo).outcome);
        } catch (error) {
          if (error instanceof CompleteAsyncError && !info.isLocal) {
            await handOff(context, sent);
            throw error;
          }
          if (context.cancellationDetails?.cancelRequested && error instanceof CancelledFailure) throw error;
          thrown = error;
          ending =
            error instanceof CompleteAsyncError ? notLocal : endingOfError(converter, error, sent.refusedBy);
        }
        measure(context, sent, ending, performance.now() - began);

        const attempts = sent.poll ? Number(!!ending.error && ending.outcome === 'unknown') : info.attempt;
        const receipt = { ...refOf(sent), at: new Date().toISOString(), attempts, ...ending };
        if (ending.outcome === 'done') return receipt;
        throw ApplicationFailure.create({
          message: ending.pending ?? (ending.error?.detail || ending.error?.code),
          type: ending.pending ? 'pending' : ending.error?.code,
          nonRetryable: endsRound(sent, ending),
          nextRetryDelay: ending.retryAfterMs,
          category: ending.pending || ending.outcome === 'refused' ? 'BENIGN' : undefined,
          details: [receipt],
          // Keeps the stack of an error that nobody meant to throw.
          cause: thrown instanceof Error && !(thrown instanceof ApplicationFailure) ? thrown : undefined,
        });
      },
    },
  };
}

/** Like a local attempt that was too slow, it is repeated as a regular activity and does not count. */
const notLocal = unknownBecause('timeout', 'a local activity cannot be completed from outside');

/** The call as the activity sees it. */
function opened(
  converter: PayloadConverter,
  { refusedBy, poll, notAfter, child, positional, ...sent }: SentCall,
): Call {
  const { input, result, pending, ...call } = sent as Undo;
  return {
    ...call,
    ...(pending && { pending: { ...pending, result: unpack(converter, pending.result) } }),
    ...(call.action === 'undo' && { input: unpack(converter, input), result: unpack(converter, result) }),
  };
}

/** The workflow learns of an answer only when its round ends. */
function endsRound({ poll, pending }: SentCall, ending: Ending) {
  if (ending.halt) return true;
  if (!poll) return !!ending.pending;
  const isNews =
    !ending.pending || (ending.result !== undefined && !isDeepStrictEqual(ending.result, pending?.result));
  return poll === 'untilNews' && isNews;
}

/** Shows the step as waiting, and lets a cancel undo it at once. Without the signal, a cancel waits for it. */
async function handOff({ client, info, log }: Context, call: Call) {
  if (info.attempt > MAX_HAND_OFF_SIGNALS) return;
  await client.workflow
    .getHandle(call.sagaId, info.workflowExecution!.runId)
    .signal(signals.handedOff, refOf(call))
    .catch((error: unknown) => log.debug('Could not say that a step is completed from outside', { error }));
}
