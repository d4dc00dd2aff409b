import {
  ActivityFailure,
  ApplicationFailure,
  CancelledFailure,
  proxyActivities,
  proxyLocalActivities,
  TemporalFailure,
  TimeoutFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { maxIntervalMs, type Round } from '../model/attempts.js';
import { asReceipt, receiptInFailure, type Receipt } from '../model/call.js';
import { entryOf } from '../model/journal.js';
import { refOf, type Cause } from '../model/state.js';
import { unpack } from '../model/values.js';
import type { Job } from './jobs.js';
import { now, type Recorder } from './recorder.js';
import { payloadConverter } from './sandbox.js';

const LOCAL_TIMEOUT_MS = 1000;
// An activity that times its own call out can say why, so it gets the first chance.
const GRACE_MS = 1000;

/**
 * Runs a round and records it. A failure is a receipt too. Temporal forgets the errors of a round that is
 * cancelled, so `lastError` supplies the one that the operator's client saw.
 */
export async function runRound(
  recorder: Recorder,
  job: Job,
  round: Round,
  lastError: () => Cause | undefined,
): Promise<Receipt> {
  const { input } = job;
  const call = { ...job.call, sagaStartedAt: recorder.journal.sagaStartedAt };
  const start = () => recorder.observe({ type: 'started', ref: call, at: now(), input, pivot: call.pivot });
  if (!round.local) start();
  const answer = await schedule({ ...job, call }, round).then(requireReceipt, (error: unknown) => {
    if (!(error instanceof TemporalFailure)) throw error;
    return receiptInFailure(error instanceof ActivityFailure ? error.cause : error) ?? error;
  });
  // History learns of a local activity when it ends.
  if (round.local) start();

  if (!(answer instanceof TemporalFailure)) {
    recorder.observe({ type: 'ended', receipt: answer });
    return answer;
  }
  const exhausted = answer instanceof ActivityFailure && answer.retryState === 'MAXIMUM_ATTEMPTS_REACHED';
  const receipt: Receipt = {
    ...refOf(call),
    outcome: 'unknown',
    at: now(),
    attempts: (exhausted && round.attempts) || 1,
    error: silenceOf(answer) ?? lastError() ?? entryOf(recorder.journal, call)?.error,
  };
  recorder.record({ type: 'ended', receipt });
  return receipt;
}

function schedule({ activity, call, input, summary, policy }: Job, round: Round) {
  const sent = round.local ? call : { ...call, scheduledBy: workflowInfo().runId };
  const args = call.action === 'do' ? [unpack(payloadConverter(), input), sent] : [sent];
  if (round.local) {
    const startToCloseTimeout = Math.min(policy.timeoutMs + GRACE_MS, LOCAL_TIMEOUT_MS);
    return proxyLocalActivities({
      summary,
      startToCloseTimeout,
      retry: { maximumAttempts: 1 },
    })[activity]!(...args);
  }
  return proxyActivities({
    summary,
    startToCloseTimeout: policy.timeoutMs + GRACE_MS,
    // The default would let a compensation overtake the call that it undoes.
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: {
      maximumAttempts: round.attempts,
      initialInterval: round.intervalMs,
      maximumInterval: maxIntervalMs(policy),
    },
  })[activity]!(...args);
}

function requireReceipt(result: unknown): Receipt {
  const receipt = asReceipt(result);
  if (!receipt) throw new Error('A step ran on a worker without sagaPlugin(). Add it, then reset this run.');
  return receipt;
}

/** Why no receipt came. A round that we interrupted has no error of its own. */
function silenceOf(failure: TemporalFailure): Cause | undefined {
  const cause = failure instanceof ActivityFailure ? failure.cause : failure;
  if (cause instanceof CancelledFailure) return undefined;
  if (cause instanceof TimeoutFailure) return { code: 'timeout', detail: 'no answer in time' };
  return {
    code: (cause instanceof ApplicationFailure && cause.type) || 'error',
    detail: cause?.message ?? '',
  };
}
