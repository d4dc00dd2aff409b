// Turns a round into one of Temporal's activities.
import { patched, proxyActivities, proxyLocalActivities, uuid4, workflowInfo } from '@temporalio/workflow';
import { backoffOf, type Round } from '../model/attempts.js';
import { activityIdOf, type SentCall } from '../model/call.js';
import { NEEDS_PERSON, PENDING, REFUSAL } from '../model/errors.js';
import { GRACE_MS } from '../model/policy.js';
import { unpacked, type Job } from './jobs.js';

const LOCAL_TIMEOUT_MS = 1000;

export interface Invocation {
  args: unknown[];
  /** Set if the arguments hold no call. */
  activityId?: string;
}

/** What an activity is called with, or why an undo's own arguments cannot be made. */
export function invocationOf(job: Job, call: SentCall, round: Round): Invocation | { mistake: string } {
  const { input, ownArgs, refusedBy, taskQueue } = job;
  const scheduledBy = round.local ? undefined : workflowInfo().runId;
  const sent: SentCall = {
    ...call,
    ...job.needs,
    scheduledBy,
    refusedBy,
    poll: round.poll,
    notAfter: round.endsAt,
  };
  if (!ownArgs) return { args: call.action === 'do' ? [unpacked(input), sent] : [sent] };

  const args = call.action === 'do' ? ownArgs(call) : guarded(() => ownArgs(call));
  if (!Array.isArray(args)) return args;
  // On the saga's own queue the plugin takes the call off the arguments. Elsewhere there may be no plugin.
  if (taskQueue) return { args, activityId: activityIdOf(call) };
  return { args: [...args, { input, ...sent, positional: true }] };
}

/**
 * `undoArgs` may well throw for a step that gave no result, and that must not stall the other undos.
 * A patch marker records that it threw, so that the run still replays once the function has been mended.
 */
function guarded(undoArgs: () => unknown[]): unknown[] | { mistake: string } {
  let [args, mistake]: [unknown[], string?] = [[]];
  try {
    args = undoArgs();
  } catch (error) {
    mistake = String(error);
  }
  const marker = `saga-undo-args-${uuid4()}`;
  const threw = (mistake !== undefined || workflowInfo().unsafe.isReplaying) && patched(marker);
  // History has no marker, or a query is running this task as a replay. No undo may go without its arguments.
  if (!threw && mistake !== undefined) throw new Error(`undoArgs threw: ${mistake}`);
  return threw ? { mistake: mistake ?? '' } : args;
}

export function schedule(job: Job, round: Round, { args, activityId }: Invocation) {
  const { activity, summary, policy, taskQueue, refusedBy = [] } = job;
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
    activityId,
    taskQueue,
    scheduleToStartTimeout: round.takenWithinMs,
    heartbeatTimeout: job.heartbeatTimeoutMs,
    startToCloseTimeout: policy.timeoutMs + GRACE_MS,
    // This also cuts a running try off. Where the plugin is sure to check `notAfter`, that try may finish.
    scheduleToCloseTimeout:
      round.endsAt && Math.max(1, round.endsAt - Date.now() + (taskQueue ? 0 : policy.timeoutMs)),
    // The default would let a compensation overtake the call that it undoes.
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: {
      // A draw would shift the random numbers that the flow of a version 1 run has had.
      ...backoffOf(round, policy, job.version >= 2 ? Math.random() : 0.5),
      // The plugin marks such failures itself, but not for another queue's worker or an async completion.
      nonRetryableErrorTypes:
        taskQueue || refusedBy.length > 0
          ? [REFUSAL, NEEDS_PERSON, ...refusedBy, ...(round.poll ? [] : [PENDING])]
          : undefined,
    },
  })[activity]!(...args);
}
