import type { Client } from '@temporalio/client';
import { countRows, quoted } from './visibility.js';

const LATE_AFTER_MS = 60_000;
const SHOWN_FOR_MS = 7 * 86_400_000;

/** Alerts and outcomes that have not reached their receiver. */
export interface Undelivered {
  /** Those that have been tried for over a minute, and still are. */
  late: number;
  /** Those that were given up in the last week, as far as Temporal still keeps them. */
  lost: number;
}

/** Each event is a workflow of the type `sagaEvent`. With no `taskQueues`, those of the whole namespace count. */
export async function countUndelivered(client: Client, taskQueues?: string[]): Promise<Undelivered> {
  const ago = (ms: number) => quoted(new Date(Date.now() - ms).toISOString());
  const queues = taskQueues ? ` AND TaskQueue IN (${taskQueues.map(quoted).join(', ')})` : '';
  const count = (filter: string) => countRows(client, `WorkflowType = 'sagaEvent'${queues} AND ${filter}`);
  return {
    late: await count(`ExecutionStatus = 'Running' AND StartTime < ${ago(LATE_AFTER_MS)}`),
    lost: await count(
      `ExecutionStatus IN ('Failed', 'Terminated', 'TimedOut', 'Canceled') AND CloseTime > ${ago(SHOWN_FOR_MS)}`,
    ),
  };
}
