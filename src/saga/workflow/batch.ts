// Turns calls of one step into one of Temporal's activities. `worker/batch.ts` takes it apart again.
import { ActivityFailure, proxyActivities, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import { asAnswers, type Answers, type Batch, type BatchItem } from '../model/batch.js';
import { keyOf } from '../model/call.js';
import type { Compensated } from '../model/direction.js';
import { entryOf } from '../model/journal.js';
import { GRACE_MS } from '../model/policy.js';
import { pack } from '../model/values.js';
import type { Job } from './jobs.js';
import { now } from './recorder.js';
import { endingOf } from './round.js';
import { payloadConverter } from './sandbox.js';
import type { TaskParts } from './task.js';

/** The worker times each call out by itself, and then needs a moment to say so. */
const REPLY_MS = 2000;

/** Whether a step's calls, or its undos, can share an activity. The undo's own policy may not allow it. */
export const isBatchable = ({ ref, call, taskQueue, heartbeatTimeoutMs, keyLifetimeMs }: Job) =>
  !call.pivot && !taskQueue && !heartbeatTimeoutMs && (ref.action === 'do' || keyLifetimeMs === undefined);

/**
 * A call as an item of a batch. Undefined if its own arguments cannot be made, which its own task reports.
 * `shared` is the job of any call of the step, and `ownJob` makes that of this one.
 */
export function itemOf(
  { item, input, result, outcome }: Compensated,
  shared: Job,
  ownJob: () => Job,
  sagaStartedAt?: string,
): BatchItem | undefined {
  const key = keyOf(shared.call.sagaId, shared.ref.step, item);
  const plain: BatchItem =
    shared.ref.action === 'do'
      ? { item, key, input }
      : { item, key, input, result, outcome: outcome === 'done' ? 'done' : 'unknown' };
  if (!shared.ownArgs) return plain;
  if (plain.outcome === 'unknown') return undefined;
  try {
    const { ownArgs, call } = ownJob();
    return {
      ...plain,
      args: ownArgs!({ ...call, sagaStartedAt }).map((arg) => pack(payloadConverter(), arg).packed),
    };
  } catch {
    return undefined;
  }
}

/** Runs one try of each item, and records it. It returns the worker's answers, and its own for any that are missing. */
export async function sendBatch(
  { recorder, gate }: TaskParts,
  job: Job,
  items: BatchItem[],
  wave?: number,
): Promise<Answers[]> {
  const { step, action, sagaId, timeoutMs } = job.call;
  const batch: Batch = {
    ...{ step, action, sagaId, timeoutMs, wave, items },
    ...gate.needsFor({ step, action, item: items[0]!.item }),
    sagaStartedAt: recorder.journal.sagaStartedAt,
    scheduledBy: workflowInfo().runId,
    refusedBy: job.refusedBy,
  };
  recorder.observe({ type: 'sent', batch, at: now() });
  const activities = proxyActivities({
    summary: `${job.summary}, ${items.length} calls`,
    startToCloseTimeout: job.policy.timeoutMs + GRACE_MS + REPLY_MS,
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { maximumAttempts: 1 },
  });

  let answered: Answers | undefined;
  let failure: unknown;
  try {
    answered = asAnswers(await activities[job.activity]!(batch));
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    failure = error instanceof ActivityFailure ? error.cause : error;
  }
  if (answered) recorder.observe({ type: 'answered', answers: answered });
  const lost = items.filter(({ item }) => entryOf(recorder.journal, { step, item, action })?.inBatch);
  if (answered && lost.length === 0) return [answered];

  const { error } = endingOf(job, failure ?? new Error('the worker sent no answer for it')) ?? {};
  const answers = lost.map(({ item }) => ({ item, outcome: 'unknown' as const, error }));
  const missing = { step, action, at: now(), answers };
  recorder.record({ type: 'answered', answers: missing });
  return answered ? [answered, missing] : [missing];
}
