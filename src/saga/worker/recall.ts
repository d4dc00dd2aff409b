import type { Client } from '@temporalio/client';
import { readRun } from '../history/runs.js';
import { LIBRARY_VERSION, type Recalled } from '../model/protocol.js';
import { sizeOf } from '../model/values.js';

// With the largest entry on top, a page stays under Temporal's limit of 2 MiB.
const PAGE_BYTES = 250_000;

/** A page of what all runs of a saga have done, from the entry with the index `from`. */
export async function recall(
  client: Client,
  { workflowId, runId }: { workflowId: string; runId: string },
  from = 0,
): Promise<Omit<Recalled, 'outcomeEvents'>> {
  const { journal } = await readRun(client, workflowId, runId);
  const all = Object.entries(journal.entries);
  // A saga that no client started learns its start here. One that has made calls without it goes on so.
  if (all.length === 0 && !journal.express) journal.sagaStartedAt ??= journal.startedAt;

  const size = (value: unknown) => sizeOf(client.options.loadedDataConverter.payloadConverter, value);
  if (size(journal.firstArgs) > PAGE_BYTES) journal.firstArgs = undefined;

  let end = from;
  for (let bytes = 0; end < all.length && bytes < PAGE_BYTES; end++) bytes += size(all[end]);
  return {
    runId,
    journal: { ...journal, entries: Object.fromEntries(all.slice(from, end)) },
    version: LIBRARY_VERSION,
    next: end < all.length ? end : undefined,
  };
}
