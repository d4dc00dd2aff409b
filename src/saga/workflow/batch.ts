// Turns calls of one step into one of Temporal's activities. `worker/batch.ts` takes it apart again.
import { ActivityFailure, proxyActivities, TemporalFailure, workflowInfo } from '@temporalio/workflow';
import { asAnswers, type Answers, type Batch, type BatchItem } from '../model/batch.js';
import { keyOf } from '../model/call.js';
import type { Compensated } from '../model/direction.js';
import { entryOf } from '../model/journal.js';
import { pack } from '../model/values.js';
import type { Job } from './jobs.js';
import { now } from './recorder.js';
import { endingOf } from './round.js';
import { payloadConverter } from './sandbox.js';
import { GRACE_MS } from './schedule.js';
import type { TaskParts } from './task.js';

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

/** Runs one try of each item, and records it. Those that had no answer from the worker get one here. */
export async function sendBatch(
  { recorder, gate }: TaskParts,
  job: Job,
  items: BatchItem[],
  wave?: number,
): Promise<Answers> {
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
    // The worker times each call out by itself, and then needs a moment to say so.
    startToCloseTimeout: job.policy.timeoutMs + 3 * GRACE_MS,
    cancellationType: 'WAIT_CANCELLATION_COMPLETED',
    retry: { maximumAttempts: 1 },
  });

  let failure: unknown = new Error('a worker without sagaPlugin took the batch');
  try {
    const answers = asAnswers(await activities[job.activity]!(batch));
    if (answers) return (recorder.observe({ type: 'answered', answers }), answers);
  } catch (error) {
    if (!(error instanceof TemporalFailure)) throw error;
    failure = error instanceof ActivityFailure ? error.cause : error;
  }
  const { error } = endingOf(job, failure) ?? {};
  const lost = items.filter(({ item }) => entryOf(recorder.journal, { step, item, action })?.inBatch);
  const answers: Answers = {
    step,
    action,
    at: now(),
    answers: lost.map(({ item }) => ({ item, outcome: 'unknown', error })),
  };
  recorder.record({ type: 'answered', answers });
  return answers;
}
