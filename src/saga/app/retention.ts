import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common/time';
import { retentionMs } from '../client/namespace.js';
import { log } from './log.js';
import { NAMESPACE_CACHE_MS } from './server/server-tuning.js';

const DAY_MS = 86_400_000;

/** Resolves once the server uses the new retention. A saga that ended sooner would get the old one, at first a day. */
export async function setRetention(client: Client, days: number) {
  if ((await retentionMs(client)) === days * DAY_MS) return;
  await client.workflowService.updateNamespace({
    namespace: client.options.namespace,
    config: { workflowExecutionRetentionTtl: msToTs(days * DAY_MS) },
  });
  // No call tells whether the server's cache has it yet.
  await setTimeout(4 * NAMESPACE_CACHE_MS);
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
