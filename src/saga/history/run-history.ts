import { defaultPayloadConverter } from '@temporalio/common';
import { tsToDate } from '@temporalio/common/time';
import type { temporal } from '@temporalio/proto';
import { asAnswers, batchIn, type Answers } from '../model/batch.js';
import { callIn } from '../model/call.js';
import { hasDirection } from '../model/direction.js';
import { apply, type Fact } from '../model/facts.js';
import { entryId, newJournal, type Journal } from '../model/journal.js';
import { joinPages } from '../model/merge.js';
import {
  attributes,
  JOURNAL_HEADER,
  memoFields,
  signals,
  type Recalled,
  type StartMemo,
} from '../model/protocol.js';
import { asReceipt, endingOfTry, receiptInFailure, receiptOfResult } from '../model/receipt.js';
import { factInSignal } from '../model/signals.js';
import { refOf, type Cause, type Reason, type StepRef } from '../model/state.js';
import { pack } from '../model/values.js';
import { attributeIn, type ActivityOrigin, type Decoder, type Failure, type Payloads } from './decode.js';

export type Event = temporal.api.history.v1.IHistoryEvent;

/** What one run's event history says. */
export interface RunHistory {
  sagaId: string;
  runId: string;
  lastEventAt: string;
  eventCount: number;
  journal: Journal;
  workflowType: string;
  taskQueue: string;
  args: unknown[];
  start?: StartMemo;
  /** The step behind each activity id. A batch has no single one. */
  activities: Map<string, StepRef | undefined>;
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
  /** When this run saw the saga commit, or be aborted. */
  decidedAt?: string;
  /** The errors that each entry has met, by its id. Of a round, history keeps only the last two. */
  errors: Map<string, Cause[]>;
  /** When Temporal will try an entry again, by its id. Only `stateOfRun` fills it. */
  nextTries: Map<string, string>;
}

interface Scheduled extends ActivityOrigin {
  type: string;
  ref?: StepRef;
  isBatch?: boolean;
}

const MAX_ERRORS = 20;

const timeOf = (event: Event) => tsToDate(event.eventTime!).toISOString();

export const localActivityIn = ({ details }: NonNullable<Event['markerRecordedEventAttributes']>) =>
  defaultPayloadConverter.fromPayload<{ activity_id: string; activity_type: string }>(
    details!.data!.payloads![0]!,
  );

export async function readHistory(sagaId: string, events: Event[], decoder: Decoder): Promise<RunHistory> {
  const run = await readStart(sagaId, events, decoder);
  const { journal } = run;
  /** By the id of the event that scheduled them. */
  const scheduledActivities = new Map<string, Scheduled>();
  const { payloadConverter } = decoder.converter;
  let recalledPages: Journal[] = [];

  function noteError(ref: StepRef, error?: Cause) {
    if (error)
      run.errors.set(entryId(ref), [...(run.errors.get(entryId(ref)) ?? []).slice(-MAX_ERRORS), error]);
  }

  function answer(answers?: Answers) {
    if (!answers) return;
    apply(journal, { type: 'answered', answers });
    for (const { item, error } of answers.answers) if (error) noteError({ ...answers, item }, error);
  }

  async function end(
    { type, ref, isBatch, ...origin }: Scheduled,
    at: string,
    result: Payloads,
    failure: Failure,
  ) {
    const [value] = await decoder.values(result, origin);
    if (isBatch) return answer(asAnswers(value));
    const receipt = failure
      ? receiptInFailure(await decoder.failure(failure, origin))
      : ref
        ? receiptOfResult(payloadConverter, journal, ref, value, at)
        : asReceipt(value);
    if (receipt) apply(journal, { type: 'ended', receipt });
    if (receipt) noteError(receipt, receipt.error);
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
      activityTaskStartedEventAttributes: started,
      activityTaskCompletedEventAttributes: completed,
      activityTaskFailedEventAttributes: failed,
      markerRecordedEventAttributes: marker,
      workflowPropertiesModifiedEventAttributes: modified,
      upsertWorkflowSearchAttributesEventAttributes: upserted,
      workflowTaskFailedEventAttributes: taskFailed,
      workflowExecutionSignaledEventAttributes: signal,
    } = event;

    if (scheduled) {
      const origin = { activityId: scheduled.activityId!, isLocal: false };
      // The start of an activity whose arguments hold no call is in a decision, just before this event.
      const announced = run.activities.get(origin.activityId);
      const args = announced ? [] : await decoder.values(scheduled.input, origin);
      const call = callIn(args);
      const ref = announced ?? (call && refOf(call));
      const batch = batchIn(args);
      scheduledActivities.set(String(event.eventId), {
        ...origin,
        type: scheduled.activityType!.name!,
        ref,
        isBatch: !!batch,
      });
      if (batch) run.activities.set(origin.activityId, undefined);
      if (batch) apply(journal, { type: 'sent', batch, at: timeOf(event) });
      if (!call) continue;
      run.activities.set(origin.activityId, call);
      const input =
        call.action === 'undo'
          ? undefined
          : call.positional
            ? call.input
            : pack(payloadConverter, args[0]).packed;
      apply(journal, {
        type: 'started',
        ref: call,
        at: timeOf(event),
        input,
        pivot: call.pivot,
        child: call.child,
      });
    } else if (started?.lastFailure) {
      const { ref, type, isBatch, ...origin } = scheduledActivities.get(String(started.scheduledEventId))!;
      if (ref)
        noteError(
          ref,
          endingOfTry(payloadConverter, await decoder.remark(started.lastFailure, origin))?.error,
        );
    } else if (completed ?? failed) {
      const activity = scheduledActivities.get(String((completed ?? failed)!.scheduledEventId))!;
      await end(activity, timeOf(event), completed?.result, failed?.failure);
    } else if (marker?.markerName === 'core_local_activity') {
      const { activity_id: activityId, activity_type: type } = localActivityIn(marker);
      await end({ activityId, isLocal: true, type }, timeOf(event), marker.details?.result, marker.failure);
    } else if (modified) {
      const decision = await decoder.value<Fact>(modified.upsertedMemo?.fields?.[memoFields.decision]);
      if (decision?.type === 'started' && decision.activityId)
        run.activities.set(decision.activityId, decision.ref);
      // Version 1 recorded the start only of an approval, and did not say so.
      else if (decision?.type === 'started')
        decision.wait ??= { kind: 'approval', since: decision.at, detail: 'a decision' };
      if (decision?.type === 'ended') noteError(decision.receipt, decision.receipt.error);
      if (decision?.type === 'answered') answer(decision.answers);
      else if (decision) apply(journal, decision);
    } else if (signal && Object.values(signals).includes(signal.signalName!)) {
      // The workflow drops a signal that it cannot decode.
      const [payload] = await decoder.values(signal.input).catch(() => []);
      const fact = factInSignal(signal.signalName!, payload, timeOf(event));
      if (fact?.type === 'answered') answer(fact.answers);
      else if (fact) apply(journal, fact);
    } else if (upserted) {
      const { [attributes.status.name]: status, [attributes.unfinished.name]: unfinished } =
        upserted.searchAttributes?.indexedFields ?? {};
      if (attributeIn(status) === 'confirmed') apply(journal, { type: 'committed' });
      if (unfinished && !attributeIn(unfinished)) apply(journal, { type: 'finished' });
    } else if (taskFailed?.baseRunId) {
      Object.assign(run, { runId: taskFailed.newRunId, predecessor: taskFailed.baseRunId });
      run.behind = run.unlinked = true;
    } else if (taskFailed) {
      const message = (await decoder.remark(taskFailed.failure))?.message ?? '';
      run.lastTaskFailure = { at: timeOf(event), message };
    }
    if (hasDirection(journal)) run.decidedAt ??= timeOf(event);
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
    eventCount: events.length,
    journal,
    workflowType: started.workflowType!.name!,
    taskQueue: started.taskQueue!.name!,
    args: await decoder.values(started.input),
    start,
    activities: new Map(),
    errors: new Map(),
    nextTries: new Map(),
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
