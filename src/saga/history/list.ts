import type { Client } from '@temporalio/client';
import { tsToDate } from '@temporalio/common/time';
import proto from '@temporalio/proto';
import pMap from 'p-map';
import { MARK, readMarks, WAITING } from '../model/marks.js';
import { attributes, memoFields, type Attention, type StartMemo } from '../model/protocol.js';
import { statuses, type Status, type StepRef } from '../model/state.js';
import { toCursor, toPageToken } from './cursor.js';
import { attributeIn } from './decode.js';
import { isValidQuery, orIfNotFound, SagaRejection } from './errors.js';
import { decoderFor, describeRun } from './runs.js';
import { allRows, isSearchable, listRows, quoted, type Row } from './visibility.js';

const Execution = proto.temporal.api.enums.v1.WorkflowExecutionStatus;

/** The search attribute that the server sets on a run whose workflow task keeps failing. */
export const STALLED = 'TemporalReportedProblems';

export const IS_UNFINISHED = `${attributes.unfinished.name} = 'yes'`;
export const IS_MOVING = `${IS_UNFINISHED} AND ExecutionStatus = 'Running' AND ${attributes.status.name} != 'needs_attention'`;
export const IS_WAITING = `${IS_UNFINISHED} AND ${attributes.reason.name} STARTS_WITH ${quoted(WAITING)} AND ExecutionStatus = 'Running'`;
/** It does more than wait for a retry, an event, a person or the end of its cancel window. */
export const IS_BUSY = `${IS_MOVING} AND (${attributes.reason.name} IS NULL OR ${attributes.reason.name} NOT STARTS_WITH ${quoted(MARK)})`;

/** How far the visibility store may lag before a stopped run is missed for a while, and for how long at most. */
const [MAX_LAG_MS, FULL_SCAN_EVERY_MS] = [30_000, 600_000];
const MAX_IDS_IN_QUERY = 500;

export interface SagaSummary extends Attention {
  id: string;
  runId: string;
  workflowType: string;
  status: Status;
  startedAt: string;
  /** The step and the code of the reason. */
  reason?: string;
  /** Since when it has needed attention. */
  since?: string;
  /** Its run has been terminated, has timed out or failed, or is stalled. */
  stopped: boolean;
  /** Its run is open, but its workflow task keeps failing. */
  stalled: boolean;
  /** It has something in `waiting`, such as an approval. */
  waiting: boolean;
  /** The step or undo that gives it no answer, or for which it waits before its first effect. */
  failing?: Omit<StepRef, 'item'>;
  /** It waits for that step before its first effect. */
  heldBack?: true;
}

export interface Page {
  sagas: SagaSummary[];
  next?: string;
}

/** Finds sagas through Temporal's visibility store, which lags a little behind history. */
export class Finder {
  private serverMarksStalled?: boolean;
  /** A run that has been replaced never becomes current again. */
  private readonly replacedRuns = new Set<string>();

  /** For each query of `allStopped`: all runs that stopped before `time` have been replaced. */
  private readonly floors = new Map<string, { time: string; scannedAt: number }>();

  constructor(private readonly client: Client) {}

  /** The filter for sagas whose run cannot move by itself, or for which `orElse` holds. */
  async stopped(orElse?: string) {
    const closed = `ExecutionStatus IN ('Terminated', 'TimedOut', 'Failed', 'Canceled')`;
    const stalled = `ExecutionStatus = 'Running' AND ${STALLED} IS NOT NULL`;
    const any = [closed, (await this.marksStalled()) && stalled, orElse].filter(Boolean);
    return `${IS_UNFINISHED} AND ((${any.join(') OR (')}))`;
  }

  async withStatus(status?: Status) {
    if (!status) return `ExecutionStatus != 'ContinuedAsNew'`;
    if (!statuses.includes(status))
      throw new SagaRejection('invalid', `status must be one of ${statuses.join(', ')}`);
    const shown = `${attributes.status.name} = ${quoted(status)}`;
    const running = `ExecutionStatus = 'Running'`;
    if (status === 'needs_attention') return this.stopped(`${running} AND ${shown}`);
    if (status === 'pending') return `${running} AND (${shown} OR ${attributes.status.name} IS NULL)`;
    return status === 'compensating' ? `${running} AND ${shown}` : shown;
  }

  /** One page, with each saga as its current run. It may be short although more follow. */
  async page(query: string, limit: number, cursor?: string): Promise<Page> {
    const { executions, nextPageToken } = await listRows(
      this.client,
      query,
      limit,
      toPageToken(query, cursor),
    );
    const isCurrent = ({ execution }: Row) => !this.replacedRuns.has(execution!.runId!);
    await this.noteReplaced(executions.filter((row) => row.closeTime && isCurrent(row)).map(summaryOf));
    return {
      sagas: await Promise.all(executions.filter(isCurrent).map((row) => this.summarize(row))),
      next: toCursor(query, nextPageToken),
    };
  }

  async *all(query: string): AsyncGenerator<SagaSummary> {
    let cursor: string | undefined;
    do {
      const page = await this.page(query, 1000, cursor);
      yield* page.sagas;
      cursor = page.next;
    } while (cursor);
  }

  /**
   * As `all`, for a query with stopped runs in it. A run that has been taken over matches it for as long as
   * Temporal keeps the run, so those that an earlier call has seen are left out of the query.
   */
  async *allStopped(query: string): AsyncGenerator<SagaSummary> {
    const began = Date.now();
    const known = this.floors.get(query);
    const floor = known && began - known.scannedAt < FULL_SCAN_EVERY_MS ? known : undefined;
    const recent = floor && ` AND (ExecutionStatus = 'Running' OR CloseTime >= ${quoted(floor.time)})`;
    let time = new Date(began - MAX_LAG_MS).toISOString();
    for await (const saga of this.all(query + (recent ?? ''))) {
      const since = saga.since ?? saga.startedAt;
      if (saga.stopped && !saga.stalled && since < time) time = since;
      yield saga;
    }
    this.floors.set(query, { time, scannedAt: floor?.scannedAt ?? began });
  }

  /** Few rows need their memo, and one that cannot be decrypted is listed without it. */
  private async summarize(row: Row): Promise<SagaSummary> {
    const summary = summaryOf(row);
    const memo = <T>(field: string) =>
      decoderFor(this.client, summary.id)
        .value<T>(row.memo?.fields?.[field])
        .catch(() => undefined);
    const takesOver = row.searchAttributes?.indexedFields?.[attributes.takesOver.name];
    const start = takesOver && (await memo<StartMemo>(memoFields.start));
    // A run that takes over is listed under the time at which its saga began.
    const startedAt = start?.sagaStartedAt ?? summary.startedAt;
    if (summary.status !== 'needs_attention') return { ...summary, startedAt };

    const { cause, held } = (await memo<Attention>(memoFields.attention)) ?? {};
    const isPlaceholder = !!start?.resumes?.stoppedAt && !row.memo?.fields?.[memoFields.decision];
    const code = summary.stalled ? 'stalled' : (summary.stopped || isPlaceholder) && 'stopped';
    return { ...summary, startedAt, held, cause: code ? { step: 'workflow', action: 'undo', code } : cause };
  }

  /** Notes the closed runs that a retry, reset or restart has replaced with another. */
  private async noteReplaced(closed: SagaSummary[]) {
    const suspects = new Set(closed.map(({ id }) => id).filter((id) => !isSearchable(id)));
    const runIds = new Set(closed.map(({ runId }) => runId));
    // One query vouches for many runs. A finished run's successor says that it takes over, which is quick to
    // look for. That of a stopped run may not yet, since a reset terminates a run first.
    for (const isStopped of [false, true]) {
      const ids = closed.filter(({ id, stopped }) => stopped === isStopped && !suspects.has(id));
      for (let from = 0; from < ids.length; from += MAX_IDS_IN_QUERY) {
        const among = ids.slice(from, from + MAX_IDS_IN_QUERY).map(({ id }) => quoted(id));
        const query = `${isStopped ? '' : `${attributes.takesOver.name} = 'yes' AND `}WorkflowId IN (${among.join(', ')})`;
        const seen = new Set<string>();
        for await (const { execution } of allRows(this.client, query)) {
          const { workflowId, runId } = execution as { workflowId: string; runId: string };
          if (!isStopped || !runIds.has(runId) || seen.has(workflowId)) suspects.add(workflowId);
          seen.add(workflowId);
        }
      }
    }
    const note = async ({ id, runId }: SagaSummary) => {
      const current = await describeRun(this.client, id).catch(orIfNotFound(undefined));
      if (current?.workflowExecutionInfo?.execution?.runId !== runId) this.replacedRuns.add(runId);
    };
    await pMap(
      closed.filter(({ id }) => suspects.has(id)),
      note,
      { concurrency: 10 },
    );
  }

  private async marksStalled() {
    const query = `ExecutionStatus = 'Running' AND ${STALLED} IS NOT NULL`;
    return (this.serverMarksStalled ??= await isValidQuery(listRows(this.client, query, 1)));
  }
}

function summaryOf(row: Row): SagaSummary {
  const attribute = (name: string) => attributeIn(row.searchAttributes?.indexedFields?.[name]);
  const running = row.status === Execution.WORKFLOW_EXECUTION_STATUS_RUNNING;
  // What a workflow does after its saga has finished is no concern of the saga's.
  const finished = attribute(attributes.status.name) && !attribute(attributes.unfinished.name);
  const stalled = !finished && running && !!attribute(STALLED);
  const stopped =
    stalled || (!finished && !running && row.status !== Execution.WORKFLOW_EXECUTION_STATUS_COMPLETED);
  const { reason, waiting, failing, heldBack } = readMarks(attribute(attributes.reason.name));
  const stoppedAt = stopped ? tsToDate(row.closeTime ?? row.startTime!).toISOString() : undefined;
  return {
    id: row.execution!.workflowId!,
    runId: row.execution!.runId!,
    workflowType: row.type!.name!,
    status: stopped
      ? 'needs_attention'
      : ((attribute(attributes.status.name) as Status | undefined) ?? 'pending'),
    startedAt: tsToDate(row.startTime!).toISOString(),
    reason,
    since: attribute(attributes.openSince.name) ?? stoppedAt,
    stopped,
    stalled,
    waiting: running && waiting,
    ...(running && { failing, heldBack }),
  };
}
