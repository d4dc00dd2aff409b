import type { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common/time';
import { retentionMs } from '../client/namespace.js';
import { log } from './log.js';

const DAY_MS = 86_400_000;

export async function setRetention({ workflowService, options: { namespace } }: Client, days: number) {
  await workflowService.updateNamespace({
    namespace,
    config: { workflowExecutionRetentionTtl: msToTs(days * DAY_MS) },
  });
}

/** A saga is its history: once that is deleted, the saga cannot be read and its id can be used again. */
export async function warnOfShortRetention(client: Client, wantedDays: number) {
  const { namespace } = client.options;
  const ms = await retentionMs(client).catch((error: Error) => {
    log.warn({ namespace, cause: error.message }, 'Could not read the retention');
  });
  const days = (ms ?? Infinity) / DAY_MS;
  if (days >= wantedDays) return;
  log.warn(
    { namespace, days, wantedDays },
    `Short retention: Temporal deletes finished sagas after ${days} days. Raise it, or set RETENTION_DAYS to accept it`,
  );
}
