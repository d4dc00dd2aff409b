import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/time';
import proto from '@temporalio/proto';
import { apply } from '../model/facts.js';
import { unsettledChildren } from '../model/family.js';
import { entryId, entryOf, isHeld } from '../model/journal.js';
import { endingOfTry, noWorkerOn } from '../model/receipt.js';
import { describeCause, type SagaState } from '../model/state.js';
import { unpackResults } from '../model/values.js';
import { stateOf, withWorkflowOpen } from '../model/view.js';
import { walkDescription } from './decode.js';
import { orIfNotFound } from './errors.js';
import type { RunHistory } from './run-history.js';
import { STALLED } from './list.js';
import { decoderFor, describeRun, readRun } from './runs.js';

const { PendingActivityState } = proto.temporal.api.enums.v1;
/** A first try that has waited this long for a worker says so. */
const UNTAKEN_MS = 10_000;

/** The state of a saga: its journal, and what only the server knows of its current run. */
export async function stateOfRun(client: Client, run: RunHistory): Promise<SagaState> {
  const state = await (
    run.stopped ? stoppedState : run.closed || run.journal.finished ? endState : liveState
  )(client, run);
  return unpackResults(client.options.loadedDataConverter.payloadConverter, state);
}

const endState = async (_client: Client, run: RunHistory) => stateOf(run.journal);

async function stoppedState(client: Client, run: RunHistory) {
  const isBusy =
    isHeld(run.journal) &&
    (isAhead((await lingering(client, run)).busyUntil) || (await hasBusyChild(client, run)));
  apply(run.journal, { type: 'abandoned' });
  const state = withHold(stateOf(run.journal), isBusy);
  return withWorkflowOpen(state, { since: run.stopped!.at, lastError: describeCause(run.stopped!) });
}

/** History is silent about an activity until its last try, and about a task that keeps failing. */
async function liveState(client: Client, run: RunHistory) {
  const decoder = decoderFor(client, run.sagaId);
  const { pendingActivities, workflowExecutionInfo } = await describeRun(client, run.sagaId, run.runId);
  await decoder.retrieve({ pendingActivities }, walkDescription);
  for (const pending of pendingActivities) {
    const activityId = pending.activityId!;
    const ref = run.activities.get(activityId);
    if (!ref) continue;
    const failure = await decoder.remark(pending.lastFailure, { activityId, isLocal: false });
    const last = endingOfTry(decoder.converter.payloadConverter, failure);
    // Between attempts, the number is that of the next one.
    const isWaiting = pending.state === PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED;
    const nextTryMs = optionalTsToMs(pending.nextAttemptScheduleTime);
    if (nextTryMs) run.nextTries.set(entryId(ref), new Date(nextTryMs).toISOString());
    const isUntaken = Date.now() - (optionalTsToMs(pending.scheduledTime) ?? Infinity) > UNTAKEN_MS;
    apply(run.journal, {
      type: 'attempted',
      ref,
      attempts: (pending.attempt ?? 1) - Number(isWaiting),
      last:
        last ?? (isWaiting && isUntaken ? noWorkerOn(pending.activityOptions?.taskQueue?.name) : undefined),
    });
  }
  const isCalling =
    pendingActivities.some(
      ({ activityId }) => run.activities.has(activityId!) && !run.activities.get(activityId!),
    ) || [...run.activities.values()].some((ref) => ref && entryOf(run.journal, ref)?.outcome === 'running');
  const isBusy = isCalling || isAhead(run.start?.resumes?.busyUntil) || (await hasBusyChild(client, run));
  const state = withHold(stateOf(run.journal), isBusy);
  if (!workflowExecutionInfo?.searchAttributes?.indexedFields?.[STALLED]) return state;
  const { at = run.lastEventAt, message = '' } = run.lastTaskFailure ?? {};
  return withWorkflowOpen(state, {
    since: at,
    lastError: describeCause({ code: 'stalled', detail: message }),
  });
}

/** A child that has been told to undo goes on by itself, unless it is on hold too. */
async function hasBusyChild(client: Client, { journal, sagaId }: RunHistory): Promise<boolean> {
  if (!isHeld(journal)) return false;
  for (const id of unsettledChildren(journal, sagaId, 'undo')) {
    const child = await readRun(client, id).catch(orIfNotFound(undefined));
    const state = child && (await stateOfRun(client, child));
    if (state && !state.finished && !state.held) return true;
  }
  return false;
}

/** Whoever sees `held` may settle things by hand, so it is shown only when no call can do the same. */
const withHold = (state: SagaState, isBusy: boolean): SagaState =>
  state.held && isBusy ? { ...state, held: undefined, holding: true } : state;

const isAhead = (time?: string) => time !== undefined && Date.parse(time) > Date.now();

/**
 * Nobody hears a call of a stopped run end. By `busyUntil` each has timed out, and by `quietAt` those that
 * heartbeat have been told to stop. Either is absent if it has passed.
 */
export async function lingering(client: Client, run: RunHistory) {
  const { pendingActivities, workflowExecutionInfo } = await describeRun(client, run.sagaId, run.runId);
  const ms = (time: Parameters<typeof optionalTsToMs>[0]) => optionalTsToMs(time) ?? 0;
  const calls = pendingActivities
    .filter(({ state }) => state !== PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED)
    .map(({ lastStartedTime, activityOptions }) => {
      const heartbeatMs = ms(activityOptions?.heartbeatTimeout);
      const timesOutAt = ms(lastStartedTime) + ms(activityOptions?.startToCloseTimeout);
      const toldAt = heartbeatMs ? ms(workflowExecutionInfo?.closeTime) + heartbeatMs : Infinity;
      return { heartbeatMs, endsAt: new Date(Math.min(timesOutAt, toldAt)).toISOString() };
    });
  const latest = (of: typeof calls, inherited?: string) =>
    [...of.map(({ endsAt }) => endsAt), inherited].filter(isAhead).sort().at(-1);
  return {
    busyUntil: latest(calls, run.start?.resumes?.busyUntil),
    quietAt: latest(
      calls.filter(({ heartbeatMs }) => heartbeatMs),
      run.start?.resumes?.quietAt,
    ),
  };
}
