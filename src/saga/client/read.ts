import type { Client } from '@temporalio/client';
import { decodeOptionalFailureToOptionalError } from '@temporalio/common/lib/internal-non-workflow/codec-helpers';
import proto from '@temporalio/proto';
import { receiptInFailure } from '../model/call.js';
import { abandon, entryId, stateOf } from '../model/journal.js';
import { describeCause, type SagaState } from '../model/state.js';

import { STALLED } from './list.js';
import { readRun } from './runs.js';

const { PendingActivityState } = proto.temporal.api.enums.v1;

export async function readState(client: Client, sagaId: string): Promise<SagaState> {
  const run = await readRun(client, sagaId);
  if (run.stopped)
    return withWorkflowOpen(stateOf(abandon(run.journal)), run.stopped.at, describeCause(run.stopped));
  if (run.closed) return stateOf(run.journal);

  // History is silent about an activity until its last try, and about a task that keeps failing.
  const { raw, startTime } = await client.workflow.getHandle(sagaId).describe();
  for (const pending of raw.pendingActivities ?? []) {
    const ref = run.activities.get(pending.activityId!);
    const entry = ref && run.journal.entries[entryId(ref)];
    if (entry?.outcome !== 'running') continue;
    const failure = await decodeOptionalFailureToOptionalError(
      client.options.loadedDataConverter,
      pending.lastFailure,
    );
    // Between tries, the number is that of the next one.
    const isWaiting = pending.state === PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED;
    entry.attempts += (pending.attempt ?? 1) - Number(isWaiting);
    if (failure)
      entry.error = receiptInFailure(failure)?.error ?? { code: 'no_answer', detail: failure.message };
    if (entry.open && entry.error) entry.open.lastError = describeCause(entry.error);
  }
  const state = stateOf(run.journal);
  if (!raw.workflowExecutionInfo?.searchAttributes?.indexedFields?.[STALLED]) return state;
  const { at = startTime.toISOString(), message = '' } = run.lastTaskFailure ?? {};
  return withWorkflowOpen(state, at, describeCause({ code: 'stalled', detail: message }));
}

function withWorkflowOpen(state: SagaState, since: string, lastError: string): SagaState {
  const item = { step: 'workflow', action: state.committed ? 'do' : 'undo', since, lastError } as const;
  return { ...state, status: 'needs_attention', open: [...state.open, item] };
}
