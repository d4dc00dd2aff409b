import {
  ActivityFailure,
  ApplicationFailure,
  CancelledFailure,
  TemporalFailure,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Round, RoundEnd } from '../model/attempts.js';
import { entryOf } from '../model/journal.js';
import { CUT_OFF_BY_RESET } from '../model/protocol.js';
import {
  asReceipt,
  endingOfError,
  endingOfResult,
  receiptInFailure,
  undoneBy,
  unknownBecause,
  type Ending,
  type Receipt,
} from '../model/receipt.js';
import { refOf, type Cause } from '../model/state.js';
import type { Job } from './jobs.js';
import { now, type Recorder } from './recorder.js';
import { payloadConverter } from './sandbox.js';
import { invocationOf, schedule } from './schedule.js';

export type RoundResult = Pick<RoundEnd, 'receipt' | 'isOutOfTime'>;

/**
 * Runs a round and records it. A failure is a receipt too. Temporal forgets the errors of a round that is
 * cancelled, so `lastError` supplies the one that the operator's client saw.
 */
export async function runRound(
  recorder: Recorder,
  job: Job,
  round: Round,
  lastError: () => Cause | undefined,
): Promise<RoundResult> {
  const { input, ref } = job;
  const { polls, result } = entryOf(recorder.journal, ref) ?? {};
  const pending = polls && { since: polls.since, result };
  const call = { ...job.call, sagaStartedAt: recorder.journal.sagaStartedAt, pending };
  const invocation = invocationOf(job, call, round);
  if ('mistake' in invocation)
    return { receipt: recorder.conclude(ref, unknownBecause('undo_args', invocation.mistake, 'person')) };

  const { activityId } = invocation;
  const start = () =>
    recorder[activityId ? 'record' : 'observe']({
      type: 'started',
      ref,
      at: now(),
      input,
      pivot: call.pivot,
      activityId,
    });
  const attempts = round.poll ? 0 : 1;
  const receiptOf = (result: unknown): Receipt =>
    asReceipt(result, ref) ?? {
      ...refOf(ref),
      at: now(),
      attempts,
      ...endingOfResult(payloadConverter(), result, undoneBy(call)),
    };

  if (!round.local) start();
  const answer = await schedule(job, round, invocation).then(receiptOf, (error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    return error;
  });
  // History learns of a local activity when it ends.
  if (round.local) start();

  const retryState = answer instanceof ActivityFailure ? answer.retryState : undefined;
  const cause = answer instanceof ActivityFailure ? answer.cause : answer;
  const isOutOfTime = retryState === 'TIMEOUT' && round.endsAt !== undefined;
  const receipt = answer instanceof TemporalFailure ? receiptInFailure(cause) : answer;
  if (receipt) {
    recorder.observe({ type: 'ended', receipt });
    return { receipt, isOutOfTime };
  }

  const entry = entryOf(recorder.journal, ref);
  if (round.poll && !(cause instanceof ApplicationFailure)) {
    // It was cut short between two checks, which changes nothing.
    return {
      receipt: { ...refOf(ref), at: now(), attempts, outcome: 'unknown', pending: entry?.wait?.detail },
      isOutOfTime,
    };
  }
  const ending = endingOf(job, cause) ?? { outcome: 'unknown', error: lastError() ?? entry?.error };
  const made = (retryState === 'MAXIMUM_ATTEMPTS_REACHED' && round.attempts) || attempts;
  return { receipt: recorder.conclude(ref, ending, made), isOutOfTime };
}

/** What a failure without a receipt means. A round that we interrupted has no error of its own. */
function endingOf({ refusedBy, version }: Job, cause: unknown): Ending | undefined {
  if (cause instanceof CancelledFailure) return undefined;
  if (cause instanceof TimeoutFailure)
    return unknownBecause(
      'timeout',
      cause.timeoutType === 'HEARTBEAT' ? 'no heartbeat in time' : 'no answer in time',
    );
  const ending = endingOfError(payloadConverter(), cause, refusedBy);
  // The failure with which a reset cuts an activity off is not retryable, but the step is to be tried again.
  const halts = version >= 2 && ending.error?.code !== CUT_OFF_BY_RESET;
  return halts || ending.pending ? ending : { outcome: 'unknown', error: ending.error };
}
