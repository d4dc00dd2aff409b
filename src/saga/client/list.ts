import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { defaultPayloadConverter } from '@temporalio/common';
import { tsToDate } from '@temporalio/common/lib/time';
import proto, { type temporal } from '@temporalio/proto';
import pMap from 'p-map';
import { attributes } from '../model/protocol.js';
import { statuses, type Status } from '../model/state.js';
import { toCursor, toPageToken } from './cursor.js';
import { isValidQuery, SagaRejection } from './errors.js';

type Row = temporal.api.workflow.v1.IWorkflowExecutionInfo;
const Execution = proto.temporal.api.enums.v1.WorkflowExecutionStatus;

/** The search attribute that the server sets on a run whose workflow task keeps failing. */
export const STALLED = 'TemporalReportedProblems';

export interface SagaSummary {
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
}

export interface Page {
  sagas: SagaSummary[];
  next?: string;
}

/** Visibility queries take no parameters, so every value goes through this. */
export const quoted = (value: string) => `'${value.replace(/[\\']/g, '\\$&')}'`;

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
    return `${attributes.unfinished.name} = 'yes' AND ((${any.join(') OR (')}))`;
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
    const { executions, nextPageToken } = await this.rows(query, limit, toPageToken(query, cursor));
    const sagas = executions.map(summaryOf);
    await this.noteReplaced(sagas.filter(({ runId }) => !this.replacedRuns.has(runId)));
    return {
      sagas: sagas.filter(({ runId }) => !this.replacedRuns.has(runId)),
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

  /** Notes the runs that a retry, reset or restart has replaced with another. */
  private async noteReplaced(sagas: SagaSummary[]) {
    if (sagas.length === 0) return;
    const query = `${attributes.takesOver.name} = 'yes' AND WorkflowId IN (${sagas.map(({ id }) => quoted(id)).join(', ')})`;
    const takenOver = new Set<string>();
    for await (const { workflowId } of this.client.workflow.list({ query })) takenOver.add(workflowId);
    const note = async ({ id, runId }: SagaSummary) => {
      const current = await this.client.workflow
        .getHandle(id)
        .describe()
        .catch((error: unknown) => {
          if (!(error instanceof WorkflowNotFoundError)) throw error;
        });
      if (current?.runId !== runId) this.replacedRuns.add(runId);
    };
    await pMap(
      // A reset terminates a run before its successor can say that it takes over.
      sagas.filter(({ id, stopped }) => stopped || takenOver.has(id)),
      note,
      { concurrency: 10 },
    );
  }

  private rows(query: string, pageSize: number, nextPageToken?: Uint8Array) {
    const { namespace } = this.client.options;

    return this.client.workflowService.listWorkflowExecutions({ namespace, query, pageSize, nextPageToken });
  }

  private async marksStalled() {
    const query = `ExecutionStatus = 'Running' AND ${STALLED} IS NOT NULL`;
    return (this.serverMarksStalled ??= await isValidQuery(this.rows(query, 1)));
  }
}

function summaryOf(row: Row): SagaSummary {
  const attribute = (name: string) => {
    const payload = row.searchAttributes?.indexedFields?.[name];
    return payload ? [defaultPayloadConverter.fromPayload<string | string[]>(payload)].flat()[0] : undefined;
  };
  const running = row.status === Execution.WORKFLOW_EXECUTION_STATUS_RUNNING;
  const stopped = running
    ? !!attribute(STALLED)
    : row.status !== Execution.WORKFLOW_EXECUTION_STATUS_COMPLETED;
  const stoppedAt = stopped ? tsToDate(row.closeTime ?? row.startTime!).toISOString() : undefined;
  return {
    id: row.execution!.workflowId!,
    runId: row.execution!.runId!,
    workflowType: row.type!.name!,
    status: stopped
      ? 'needs_attention'
      : ((attribute(attributes.status.name) as Status | undefined) ?? 'pending'),
    startedAt: tsToDate(row.startTime!).toISOString(),
    reason: attribute(attributes.reason.name),
    since: attribute(attributes.openSince.name) ?? stoppedAt,
    stopped,
  };
}
