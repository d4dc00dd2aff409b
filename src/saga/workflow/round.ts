import {
  ActivityFailure,
  ApplicationFailure,
  CancelledFailure,
  TemporalFailure,
  TimeoutFailure,
} from '@temporalio/workflow';
import type { Round, RoundEnd } from '../model/attempts.js';
import { entryOf } from '../model/journal.js';
import { CUT_OFF_BY_RESET, TOO_LATE } from '../model/protocol.js';
import {
  endingOfError,
  noWorkerOn,
  receiptInFailure,
  receiptOfResult,
  unknownBecause,
  type Ending,
} from '../model/receipt.js';
import { refOf, type Cause } from '../model/state.js';
import type { Job } from './jobs.js';
import { now, type Recorder } from './recorder.js';
import { payloadConverter } from './sandbox.js';
import { invocationOf, schedule } from './schedule.js';

export type RoundResult = Pick<RoundEnd, 'receipt' | 'isOutOfTime'>;

/** What a round's task has done to it meanwhile. */
export interface Interruption {
  /** Temporal forgets the errors of a round that is cancelled, so this is the one that the operator's client saw. */
  lastError?: Cause;
  /** The task has gone on without it, and only a final answer is still of use. */
  isAbandoned?: boolean;
}

/** Runs a round and records it. A failure is a receipt too. */
export async function runRound(
  recorder: Recorder,
  job: Job,
  round: Round,
  interruption: Interruption = {},
): Promise<RoundResult> {
  const { input, ref } = job;
  const { polls, result, failing: isFailing } = entryOf(recorder.journal, ref) ?? {};
  const pending = polls && { since: polls.since, result };
  const call = { ...job.call, sagaStartedAt: recorder.journal.sagaStartedAt, pending, isFailing };
  const invocation = invocationOf(job, call, round);
  if ('mistake' in invocation)
    return { receipt: recorder.conclude(ref, unknownBecause('undo_args', invocation.mistake, 'person')) };

  const { activityId } = invocation;
  function start() {
    const fact = {
      type: 'started',
      ref,
      at: now(),
      input,
      pivot: call.pivot,
      child: call.child,
      activityId,
    } as const;
    // History shows which step an activity is only if its arguments hold the call.
    if (activityId) recorder.record(fact);
    else recorder.observe(fact);
  }
  const receiptOf = (result: unknown) =>
    receiptOfResult(payloadConverter(), recorder.journal, ref, result, now());

  if (!round.local) start();
  const answer = await schedule(job, round, invocation).then(receiptOf, (error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    return error;
  });
  // History learns of a local activity when it ends.
  if (round.local) start();

  const retryState = answer instanceof ActivityFailure ? answer.retryState : undefined;
  const cause = answer instanceof ActivityFailure ? answer.cause : answer;
  const isTooLate = cause instanceof ApplicationFailure && cause.type === TOO_LATE;
  const isOutOfTime = (isTooLate || retryState === 'TIMEOUT') && round.endsAt !== undefined;
  const receipt = answer instanceof TemporalFailure ? receiptInFailure(cause) : answer;
  if (receipt) {
    recorder.observe({ type: 'ended', receipt });
    return { receipt, isOutOfTime };
  }

  const entry = entryOf(recorder.journal, ref);
  const [ending, attempts] = [isTooLate ? undefined : endingOf(job, cause), round.poll ? 0 : 1];
  const isBetweenChecks = round.poll && (isTooLate || !(cause instanceof ApplicationFailure));
  if (isBetweenChecks || (interruption.isAbandoned && ending?.outcome !== 'refused')) {
    // It has learned nothing, so the journal stays as it is.
    return {
      receipt: { ...refOf(ref), at: now(), attempts, outcome: 'unknown', pending: entry?.wait?.detail },
      isOutOfTime,
    };
  }
  const made = (retryState === 'MAXIMUM_ATTEMPTS_REACHED' && round.attempts) || attempts;
  const silence = { outcome: 'unknown', error: interruption.lastError ?? entry?.error } as const;
  return { receipt: recorder.conclude(ref, ending ?? silence, made), isOutOfTime };
}

/** What a failure without a receipt means. A round that we interrupted has no error of its own. */
export function endingOf({ refusedBy, version, taskQueue }: Job, cause: unknown): Ending | undefined {
  if (cause instanceof CancelledFailure) return undefined;
  if (cause instanceof TimeoutFailure && cause.timeoutType === 'SCHEDULE_TO_START')
    return noWorkerOn(taskQueue);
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
