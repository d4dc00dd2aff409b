// What a try tells its saga before its round has ended. Temporal itself says nothing until then.
import type { Context } from '@temporalio/activity';
import { msOptionalToNumber } from '@temporalio/common/time';
import { FAILING_AFTER_MS } from '../model/attempts.js';
import type { Call, SentCall } from '../model/call.js';
import { signals } from '../model/protocol.js';
import { refOf } from '../model/state.js';

/** Each try would tell the workflow the same, and a round may have no end of tries. */
const MAX_REPORTING_TRY = 10;
const MAX_REMEMBERED = 20_000;

export async function report({ client, info, log }: Context, signal: string, news: unknown) {
  const { workflowId, runId } = info.workflowExecution!;
  return client.workflow
    .getHandle(workflowId, runId)
    .signal(signal, news)
    .then(
      () => true,
      (error: unknown) => (log.debug('Could not signal a saga', { signal, error }), false),
    );
}

/** Shows the step as waiting, and lets a cancel undo it at once. Without the signal, a cancel waits for it. */
export async function reportHandOff(context: Context, call: Call) {
  if (context.info.attempt <= MAX_REPORTING_TRY) await report(context, signals.handedOff, refOf(call));
}

const reported = new Set<string>();

/** Call it before a try, since the last one may have timed out unseen. */
export async function reportIfStillFailing(context: Context, call: SentCall) {
  const { attempt, scheduledTimestampMs } = context.info;
  if (attempt > 1) await reportFailing(context, call, Date.now() - scheduledTimestampMs);
}

/** Call it after a try that failed and took `ms`. The wait for the next try counts as time without an answer. */
export async function reportIfFailing(context: Context, call: SentCall, ms: number, retryAfterMs?: number) {
  const { attempt, retryPolicy = {}, scheduledTimestampMs, isLocal } = context.info;
  if (isLocal || attempt === retryPolicy.maximumAttempts) return;
  const waitMs = retryAfterMs ?? (msOptionalToNumber(retryPolicy.initialInterval) ?? 0) * attempt;
  await reportFailing(context, call, waitMs + (attempt > 1 ? Date.now() - scheduledTimestampMs : ms));
}

async function reportFailing(context: Context, call: SentCall, silentMs: number) {
  const { attempt, activityId, workflowExecution } = context.info;
  if (call.isFailing || call.poll || silentMs < FAILING_AFTER_MS || attempt > MAX_REPORTING_TRY) return;
  const id = `${workflowExecution!.runId} ${activityId}`;
  if (reported.has(id) || !(await report(context, signals.failing, refOf(call)))) return;
  if (reported.size >= MAX_REMEMBERED) reported.clear();
  reported.add(id);
}
