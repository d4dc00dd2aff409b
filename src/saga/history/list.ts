import type { Client } from '@temporalio/client';
import { tsToDate } from '@temporalio/common/time';
import proto from '@temporalio/proto';
import pMap from 'p-map';
import { attributes, memoFields, WAITING, type Attention, type StartMemo } from '../model/protocol.js';
import { statuses, type Status } from '../model/state.js';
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
export const IS_NOT_WAITING = `(${attributes.reason.name} IS NULL OR ${attributes.reason.name} NOT STARTS_WITH ${quoted(WAITING)})`;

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
    // One query vouches for all finished runs. It cannot for a stopped one, since a reset terminates a run
    // before its successor can say that it takes over.
    const vouched = new Set(
      closed.filter(({ id, stopped }) => !stopped && isSearchable(id)).map(({ id }) => id),
    );
    if (vouched.size > 0) {
      const query = `${attributes.takesOver.name} = 'yes' AND WorkflowId IN (${[...vouched].map(quoted).join(', ')})`;
      for await (const { execution } of allRows(this.client, query)) vouched.delete(execution!.workflowId!);
    }
    const note = async ({ id, runId }: SagaSummary) => {
      const current = await describeRun(this.client, id).catch(orIfNotFound(undefined));
      if (current?.workflowExecutionInfo?.execution?.runId !== runId) this.replacedRuns.add(runId);
    };
    await pMap(
      closed.filter(({ id, stopped }) => stopped || !vouched.has(id)),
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
  const reason = attribute(attributes.reason.name);
  const stoppedAt = stopped ? tsToDate(row.closeTime ?? row.startTime!).toISOString() : undefined;
  return {
    id: row.execution!.workflowId!,
    runId: row.execution!.runId!,
    workflowType: row.type!.name!,
    status: stopped
      ? 'needs_attention'
      : ((attribute(attributes.status.name) as Status | undefined) ?? 'pending'),
    startedAt: tsToDate(row.startTime!).toISOString(),
    reason: reason?.replace(WAITING, '').trim() || undefined,
    since: attribute(attributes.openSince.name) ?? stoppedAt,
    stopped,
    stalled,
    waiting: running && !!reason?.startsWith(WAITING),
  };
}
