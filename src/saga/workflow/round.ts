import {
  ActivityFailure,
  ApplicationFailure,
  scheduleActivity,
  scheduleLocalActivity,
  TemporalFailure,
  TimeoutFailure,
  CancelledFailure,
  workflowInfo,
} from '@temporalio/workflow';
import { asReceipt, receiptInFailure, type Call, type Receipt } from '../model/call.js';
import type { StepPolicy } from '../model/policy.js';
import { refOf, type Cause } from '../model/state.js';
import { unpack } from '../model/values.js';
import { now, type Recorder } from './recorder.js';
import { payloadConverter } from './sandbox.js';

const MAX_INTERVAL_MS = 60_000;
const LOCAL_TIMEOUT_MS = 1000;
// An activity that times its own call out can say why, so it gets the first chance.
const GRACE_MS = 1000;

export interface Job {
  activity: string;
  call: Call;
  /** Packed, as in the journal. */
  input?: unknown;
  /** The tries declared on the step. Only an operator's retry grants more. */
  maxAttempts?: number;
  summary: string;
  policy: StepPolicy;
}

/** One activity with Temporal's retries, which write no history however many there are. */
export interface Round {
  local?: boolean;
  /** Absent: no end to them. */
  attempts?: number;
  intervalMs: number;
}

const maxInterval = (policy: StepPolicy) => Math.max(MAX_INTERVAL_MS, policy.retryIntervalMs);

export const intervalAfter = (attempts: number, policy: StepPolicy) =>
  Math.min(policy.retryIntervalMs * 2 ** (attempts - 1), maxInterval(policy));

/** Runs a round and records it. A failure is a receipt too. */
export async function runRound(recorder: Recorder, job: Job, round: Round): Promise<Receipt> {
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
    error: silenceOf(answer) ?? recorder.entry(call)?.error,
  };
  recorder.decide({ type: 'ended', receipt });
  return receipt;
}

function schedule({ activity, call, input, summary, policy }: Job, round: Round) {
  const sent = round.local ? call : { ...call, scheduledBy: workflowInfo().runId };
  const args = call.action === 'do' ? [unpack(payloadConverter(), input), sent] : [sent];
  if (round.local) {
    const startToCloseTimeout = Math.min(policy.timeoutMs + GRACE_MS, LOCAL_TIMEOUT_MS);
    return scheduleLocalActivity(activity, args, {
      summary,
      startToCloseTimeout,
      retry: { maximumAttempts: 1 },
    });
  }
  return scheduleActivity(activity, args, {
    summary,
    startToCloseTimeout: policy.timeoutMs + GRACE_MS,
    // The default would let an undo overtake the call that it undoes.
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: {
      maximumAttempts: round.attempts,
      initialInterval: round.intervalMs,
      maximumInterval: maxInterval(policy),
    },
  });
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
