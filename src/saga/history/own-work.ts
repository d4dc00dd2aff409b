import { memoFields, signals, timers, updates } from '../model/protocol.js';
import { asReceipt } from '../model/receipt.js';
import type { Decoder } from './decode.js';
import { localActivityIn, type Event, type RunHistory } from './run-history.js';

const isLibrarys = (type?: string | null) =>
  /^saga(Recall|Remember|SummarizeRun|AwaitRecovery|Event)$/.test(type ?? '');
const isAmong = (names: object, name: unknown) => Object.values(names).includes(name);

/** Whether a run's workflow has done, or been told, anything that its saga's journal does not hold. */
export async function showsOwnWork(run: RunHistory, events: Event[], decoder: Decoder): Promise<boolean> {
  async function isOwn(event: Event) {
    const {
      activityTaskScheduledEventAttributes: activity,
      markerRecordedEventAttributes: marker,
      startChildWorkflowExecutionInitiatedEventAttributes: child,
      workflowExecutionUpdateAcceptedEventAttributes: update,
    } = event;
    const signal =
      event.workflowExecutionSignaledEventAttributes ??
      event.signalExternalWorkflowExecutionInitiatedEventAttributes;
    if (activity)
      return !run.activities.has(activity.activityId!) && !isLibrarys(activity.activityType?.name);
    if (child) return !isLibrarys(child.workflowType?.name) && !child.memo?.fields?.[memoFields.start];
    if (signal) return !isAmong(signals, signal.signalName);
    if (update) return !isAmong(updates, update.acceptedRequest?.input?.name);
    if (event.timerStartedEventAttributes)
      return !isAmong(timers, await decoder.value(event.userMetadata?.summary ?? undefined));
    if (marker?.markerName === 'core_local_activity' && !marker.failure) {
      const { activity_id: activityId, activity_type: type } = localActivityIn(marker);
      const [result] = await decoder.values(marker.details?.result, { activityId, isLocal: true });
      return !isLibrarys(type) && !asReceipt(result);
    }
    return !!(
      event.nexusOperationScheduledEventAttributes ??
      event.requestCancelExternalWorkflowExecutionInitiatedEventAttributes
    );
  }
  for (const event of events) if (await isOwn(event)) return true;
  return false;
}
