import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { CompleteAsyncError, type Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import type { ActivityInterceptors } from '@temporalio/worker';
import { batchIn, type Batch } from '../model/batch.js';
import { callIn, type SentCall } from '../model/call.js';
import { CUT_OFF_BY_RESET, TOO_LATE } from '../model/protocol.js';
import type { Ending, Receipt } from '../model/receipt.js';
import { refOf } from '../model/state.js';
import { spread } from '../service/retry-after.js';
import { runBatch } from './batch.js';
import type { Breaker, Breakers } from './breaker.js';
import { calls } from './current-step.js';
import { measure } from './measure.js';
import { reportHandOff, reportIfFailing, reportIfStillFailing } from './reports.js';
import { isSilence, tryOnce } from './try.js';

/** The receipt must reach Temporal before the try times out, whatever becomes of a signal. */
const REPORT_MS = 300;

/** Turns whatever a step's activity returns or throws into a receipt. */
export const writeReceipts =
  (breakers?: Breakers) =>
  (context: Context): ActivityInterceptors => ({
    inbound: {
      execute(input, next) {
        const [sent, batch] = [callIn(input.args), batchIn(input.args)];
        if (!sent && !batch) return next(input);
        assertCurrent(context, (sent ?? batch)!);
        const activity = (args: unknown[]) => next({ ...input, args });
        return sent
          ? answer(context, sent, breakers?.of(context), input.args, activity)
          : runBatch(context, batch!, breakers?.of(context), activity);
      },
    },
  });

function assertCurrent({ info }: Context, { scheduledBy, notAfter = Infinity }: SentCall | Batch) {
  // A reset copies pending activities, although the earlier run may have settled them since.
  if (scheduledBy && scheduledBy !== info.workflowExecution?.runId)
    throw ApplicationFailure.nonRetryable('scheduled before a reset', CUT_OFF_BY_RESET);
  if (Date.now() > notAfter) throw ApplicationFailure.nonRetryable('its time is up', TOO_LATE);
}

async function answer(
  context: Context,
  sent: SentCall,
  breaker: Breaker | undefined,
  args: unknown[],
  activity: (args: unknown[]) => Promise<unknown>,
): Promise<Receipt> {
  const { attempt, isLocal } = context.info;
  const receiptOf = (ending: Ending, attempts: number) => ({
    ...refOf(sent),
    at: new Date().toISOString(),
    attempts,
    ...ending,
  });
  const deferral = breaker?.deferralOf(context, sent);
  if (deferral) return receiptOf(deferral, 0);
  // A local try has only a second in all.
  const pauseMs = !isLocal && breaker?.pauseFor(sent);
  if (pauseMs && Date.now() + pauseMs < (sent.notAfter ?? Infinity)) await setTimeout(pauseMs);

  // Not awaited: a slow server must not put the call off until after its try has timed out.
  void reportIfStillFailing(context, sent);
  const { ending, ms, thrown } = await tryOnce(context, sent, { breaker, mayHandOff: !isLocal }, (call) => {
    calls.set(context, call);
    return activity([...args.slice(0, -1), ...(sent.positional ? [] : [call])]);
  }).catch(async (error: unknown) => {
    if (error instanceof CompleteAsyncError) await reportHandOff(context, sent);
    throw error;
  });
  measure(context, sent, [{ ending, ms }]);
  const receipt = receiptOf(
    ending,
    sent.poll ? Number(!!ending.error && ending.outcome === 'unknown') : attempt,
  );
  if (ending.outcome === 'done') return receipt;
  if (isSilence(ending))
    await Promise.race([reportIfFailing(context, sent, ms, ending.retryAfterMs), setTimeout(REPORT_MS)]);

  // The SDK logs a warning for each failure that is not benign, and an outage has had its one line.
  const isExpected = ending.pending || ending.outcome === 'refused' || breaker?.isDown(sent);
  throw ApplicationFailure.create({
    message: ending.pending ?? (ending.error?.detail || ending.error?.code),
    type: ending.pending ? 'pending' : ending.error?.code,
    nonRetryable: endsRound(sent, ending),
    nextRetryDelay: ending.pending ? ending.retryAfterMs : spread(ending.retryAfterMs),
    category: isExpected ? 'BENIGN' : undefined,
    details: [receipt],
    // Keeps the stack of an error that nobody meant to throw.
    cause: thrown instanceof Error && !(thrown instanceof ApplicationFailure) ? thrown : undefined,
  });
}

/** The workflow learns of an answer only when its round ends. */
function endsRound({ poll, pending }: SentCall, ending: Ending) {
  if (ending.halt) return true;
  if (!poll) return !!ending.pending;
  const isNews =
    !ending.pending || (ending.result !== undefined && !isDeepStrictEqual(ending.result, pending?.result));
  return poll === 'untilNews' && isNews;
}
