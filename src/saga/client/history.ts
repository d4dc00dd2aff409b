import type { LoadedDataConverter } from '@temporalio/common';
import {
  decodeArrayFromPayloads,
  decodeMapFromPayloads,
  decodeOptionalFailureToOptionalError,
} from '@temporalio/common/lib/internal-non-workflow/codec-helpers';
import { tsToDate } from '@temporalio/common/lib/time';
import type { temporal } from '@temporalio/proto';
import { asReceipt, callIn, receiptInFailure } from '../model/call.js';
import { apply, emptyJournal, type Fact, type Journal } from '../model/journal.js';
import { memoFields, type LibraryActivities, type StartMemo } from '../model/protocol.js';
import type { Reason, StepRef } from '../model/state.js';

type Event = temporal.api.history.v1.IHistoryEvent;
type Payloads = temporal.api.common.v1.IPayloads | null | undefined;
type Recalled = Awaited<ReturnType<LibraryActivities['sagaRecall']>>;

/** What one run's event history says. */
export interface RunHistory {
  runId: string;
  lastEventAt: string;
  journal: Journal;
  workflowType: string;
  taskQueue: string;
  args: unknown[];
  start?: StartMemo;
  /** The step behind each activity id. */
  activities: Map<string, StepRef>;
  /** Other runs of this id may know more, and this one has not read them yet. */
  behind: boolean;
  /** The run that this one takes over from. */
  predecessor?: string;
  closed: boolean;
  /** Set if the run closed without finishing its saga. */
  stopped?: Reason & { at: string };
  lastTaskFailure?: { at: string; message: string };
}

export async function readHistory(events: Event[], converter: LoadedDataConverter): Promise<RunHistory> {
  const decode = (payloads: Payloads) => decodeArrayFromPayloads(converter, payloads?.payloads);
  const decodeFailure = (failure?: temporal.api.failure.v1.IFailure | null) =>
    decodeOptionalFailureToOptionalError(converter, failure);
  const decodeMemo = async (memo?: temporal.api.common.v1.IMemo | null) =>
    (await decodeMapFromPayloads(converter, memo?.fields)) ?? {};
  const timeOf = (event: Event) => tsToDate(event.eventTime!).toISOString();

  const started = events[0]!.workflowExecutionStartedEventAttributes!;
  const start = (await decodeMemo(started.memo))[memoFields.start] as StartMemo | undefined;
  const journal = {
    ...emptyJournal(),
    startedAt: timeOf(events[0]!),
    express: start?.policy?.mode === 'express',
  };
  const predecessor = started.continuedExecutionRunId || start?.resumes?.runId;
  const last = events.at(-1)!;
  const run: RunHistory = {
    runId: started.originalExecutionRunId!,
    lastEventAt: timeOf(last),
    journal,
    workflowType: started.workflowType!.name!,
    taskQueue: started.taskQueue!.name!,
    args: await decode(started.input),
    start,
    activities: new Map(),
    behind: !start || !!predecessor,
    predecessor,
    closed: false,
  };
  const recalls = new Set<string>();

  async function end(result: Payloads, failure?: temporal.api.failure.v1.IFailure | null) {
    const receipt = failure
      ? receiptInFailure(await decodeFailure(failure))
      : asReceipt((await decode(result))[0]);
    if (receipt) apply(journal, { type: 'ended', receipt });
  }

  for (const event of events) {
    const {
      activityTaskScheduledEventAttributes: scheduled,
      activityTaskCompletedEventAttributes: completed,
      activityTaskFailedEventAttributes: failed,
      markerRecordedEventAttributes: marker,
      workflowPropertiesModifiedEventAttributes: modified,
      workflowTaskFailedEventAttributes: taskFailed,
    } = event;

    if (scheduled) {
      const args = await decode(scheduled.input);
      const call = callIn(args);
      if (scheduled.activityType?.name === 'sagaRecall') recalls.add(String(event.eventId));
      if (!call) continue;
      run.activities.set(scheduled.activityId!, call);
      const input = call.action === 'do' ? args[0] : undefined;
      apply(journal, { type: 'started', ref: call, at: timeOf(event), input, pivot: call.pivot });
    } else if (completed && recalls.has(String(completed.scheduledEventId))) {
      const [recalled] = (await decode(completed.result)) as [Recalled];
      apply(journal, { type: 'recalled', journal: recalled.journal });
      run.behind = false;
    } else if (completed || failed) {
      await end(completed?.result, failed?.failure);
    } else if (marker?.markerName === 'core_local_activity') {
      await end(marker.details?.result, marker.failure);
    } else if (modified) {
      const decision = (await decodeMemo(modified.upsertedMemo))[memoFields.decision];
      if (decision) apply(journal, decision as Fact);
    } else if (taskFailed?.baseRunId) {
      Object.assign(run, { runId: taskFailed.newRunId, predecessor: taskFailed.baseRunId, behind: true });
    } else if (taskFailed) {
      run.lastTaskFailure = {
        at: timeOf(event),
        message: (await decodeFailure(taskFailed.failure))?.message ?? '',
      };
    }
  }

  const failure = await decodeFailure(last.workflowExecutionFailedEventAttributes?.failure);
  const stop = stopIn(last, failure?.message);
  if (stop) run.stopped = { ...stop, at: timeOf(last) };
  if (last.workflowExecutionCompletedEventAttributes && (journal.committed || journal.reason)) {
    apply(journal, { type: 'finished' });
  }
  run.closed = !!(stop ?? last.workflowExecutionCompletedEventAttributes);
  return run;
}

function stopIn(event: Event, failure?: string): Reason | undefined {
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (terminated) return { code: 'terminated', detail: terminated.reason ?? '' };
  if (event.workflowExecutionTimedOutEventAttributes) return { code: 'timed_out', detail: '' };
  if (event.workflowExecutionFailedEventAttributes || event.workflowExecutionCanceledEventAttributes) {
    return { code: 'failed', detail: failure ?? '' };
  }
}
