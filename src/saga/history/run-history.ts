import { defaultPayloadConverter } from '@temporalio/common';
import { tsToDate } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';
import { asReceipt, callIn, receiptInFailure } from '../model/call.js';
import { apply, joinPages, newJournal, type Fact, type Journal } from '../model/journal.js';
import { attributes, JOURNAL_HEADER, memoFields, type Recalled, type StartMemo } from '../model/protocol.js';
import type { Reason, StepRef } from '../model/state.js';
import { pack } from '../model/values.js';
import { attributeIn, type ActivityOrigin, type Decoder, type Failure, type Payloads } from './decode.js';

export type Event = temporal.api.history.v1.IHistoryEvent;

/** What one run's event history says. */
export interface RunHistory {
  sagaId: string;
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
  /** Those runs may be others than its predecessors, as after a reset or a start by hand. */
  unlinked: boolean;
  /** The run that this one takes over from. */
  predecessor?: string;
  /** It runs no code, and stands for a stopped run, which would otherwise expire. */
  isPlaceholder: boolean;
  closed: boolean;
  /** Set if the run closed without finishing its saga, or stands for one that did. */
  stopped?: Reason & { at: string };
  lastTaskFailure?: { at: string; message: string };
}

const timeOf = (event: Event) => tsToDate(event.eventTime!).toISOString();

export async function readHistory(sagaId: string, events: Event[], decoder: Decoder): Promise<RunHistory> {
  const run = await readStart(sagaId, events, decoder);
  const { journal } = run;
  /** By the id of the event that scheduled them. */
  const scheduledActivities = new Map<string, ActivityOrigin & { type: string }>();
  let recalledPages: Journal[] = [];

  async function end(activity: ActivityOrigin & { type: string }, result: Payloads, failure: Failure) {
    const { type, ...origin } = activity;
    const [value] = await decoder.values(result, origin);
    const receipt = failure ? receiptInFailure(await decoder.failure(failure, origin)) : asReceipt(value);
    if (receipt) apply(journal, { type: 'ended', receipt });
    if (type === 'sagaRemember' && value) apply(journal, { type: 'inDoubt', steps: value as string[] });
    if (type !== 'sagaRecall' || !value) return;
    const page = value as Recalled;
    recalledPages.push(page.journal);
    if (page.next) return;
    apply(journal, { type: 'recalled', journal: joinPages(recalledPages) });
    recalledPages = [];
    run.behind = run.unlinked = false;
  }

  for (const event of events) {
    const {
      activityTaskScheduledEventAttributes: scheduled,
      activityTaskCompletedEventAttributes: completed,
      activityTaskFailedEventAttributes: failed,
      markerRecordedEventAttributes: marker,
      workflowPropertiesModifiedEventAttributes: modified,
      upsertWorkflowSearchAttributesEventAttributes: upserted,
      workflowTaskFailedEventAttributes: taskFailed,
    } = event;

    if (scheduled) {
      const origin = { activityId: scheduled.activityId!, isLocal: false };
      scheduledActivities.set(String(event.eventId), { ...origin, type: scheduled.activityType!.name! });
      const args = await decoder.values(scheduled.input, origin);
      const call = callIn(args);
      if (!call) continue;
      run.activities.set(origin.activityId, call);
      const input =
        call.action === 'do' ? pack(decoder.converter.payloadConverter, args[0]).packed : undefined;
      apply(journal, { type: 'started', ref: call, at: timeOf(event), input, pivot: call.pivot });
    } else if (completed ?? failed) {
      const activity = scheduledActivities.get(String((completed ?? failed)!.scheduledEventId))!;
      await end(activity, completed?.result, failed?.failure);
    } else if (marker?.markerName === 'core_local_activity') {
      const { activity_id: activityId, activity_type: type } = defaultPayloadConverter.fromPayload<{
        activity_id: string;
        activity_type: string;
      }>(marker.details!.data!.payloads![0]!);
      await end({ activityId, isLocal: true, type }, marker.details?.result, marker.failure);
    } else if (modified) {
      const decision = await decoder.value<Fact>(modified.upsertedMemo?.fields?.[memoFields.decision]);
      // Only an approval records its own start, and version 1 did not say what it waits for.
      if (decision)
        apply(journal, decision.type === 'started' ? { waitsFor: 'a decision', ...decision } : decision);
    } else if (upserted) {
      const unfinished = upserted.searchAttributes?.indexedFields?.[attributes.unfinished.name];
      if (unfinished && !attributeIn(unfinished)) apply(journal, { type: 'finished' });
    } else if (taskFailed?.baseRunId) {
      Object.assign(run, { runId: taskFailed.newRunId, predecessor: taskFailed.baseRunId });
      run.behind = run.unlinked = true;
    } else if (taskFailed) {
      const message = (await decoder.remark(taskFailed.failure))?.message ?? '';
      run.lastTaskFailure = { at: timeOf(event), message };
    }
  }

  const last = events.at(-1)!;
  const stop = stopIn(
    last,
    (await decoder.remark(last.workflowExecutionFailedEventAttributes?.failure))?.message,
  );
  run.closed = !!(stop ?? last.workflowExecutionCompletedEventAttributes);
  if (last.workflowExecutionCompletedEventAttributes && (journal.committed || journal.reason)) {
    apply(journal, { type: 'finished' });
  }
  // What a workflow does after its saga has finished is no concern of the saga's.
  if (stop && !journal.finished) run.stopped ??= { ...stop, at: timeOf(last) };
  return run;
}

/** The run as it was before it did anything. */
async function readStart(sagaId: string, events: Event[], decoder: Decoder): Promise<RunHistory> {
  const started = events[0]!.workflowExecutionStartedEventAttributes!;
  const start = await decoder.value<StartMemo>(started.memo?.fields?.[memoFields.start]);
  const { resumes } = start ?? {};
  const predecessor = started.continuedExecutionRunId || resumes?.runId;
  // Temporal wakes a placeholder for an update or a cancel, and it then takes over like any other run.
  const isPlaceholder =
    !!resumes?.stoppedAt &&
    !started.continuedExecutionRunId &&
    !events.some((event) => event.workflowTaskScheduledEventAttributes);
  const journal =
    (await decoder.value<Journal>(started.header?.fields?.[JOURNAL_HEADER])) ??
    newJournal(start, timeOf(events[0]!));
  return {
    sagaId,
    runId: started.originalExecutionRunId!,
    lastEventAt: timeOf(events.at(-1)!),
    journal,
    workflowType: started.workflowType!.name!,
    taskQueue: started.taskQueue!.name!,
    args: await decoder.values(started.input),
    start,
    activities: new Map(),
    behind: !start || !!predecessor,
    unlinked: !start && !predecessor,
    predecessor,
    isPlaceholder,
    closed: false,
    stopped: isPlaceholder ? { ...resumes.reason, at: resumes.stoppedAt! } : undefined,
  };
}

function stopIn(event: Event, failure?: string): Reason | undefined {
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (terminated) return { code: 'terminated', detail: terminated.reason ?? '' };
  if (event.workflowExecutionTimedOutEventAttributes) return { code: 'timed_out', detail: '' };
  if (event.workflowExecutionFailedEventAttributes || event.workflowExecutionCanceledEventAttributes) {
    return { code: 'failed', detail: failure ?? '' };
  }
}
