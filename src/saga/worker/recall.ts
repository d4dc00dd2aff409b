import type { Client } from '@temporalio/client';
import { showsOwnWork } from '../history/own-work.js';
import { decoderFor, fetchEvents, packedArgs, readEvents, readRun } from '../history/runs.js';
import { entriesOf, entryOf, verdictOf, type Entry, type Journal } from '../model/journal.js';
import { LIBRARY_VERSION, type Recalled, type RunSummary } from '../model/protocol.js';
import { sizeOf } from '../model/values.js';

// Beside the rest of the journal, a page or the largest entry stays under Temporal's limit of 2 MiB.
const PAGE_BYTES = 1_000_000;
const MAX_ARGS_BYTES = 250_000;
const MAX_JOURNAL_BYTES = 25_000_000;
const KEEP_MS = 60_000;

interface Run {
  workflowId: string;
  runId: string;
}

/** The journals that runs are paging through, by run id. To read the histories for each page is quadratic. */
const paged = new Map<string, { journal: Journal; all: [string, Entry][] }>();

/** A page of what all runs of a saga have done, from the entry with the index `from`. */
export async function recall(client: Client, run: Run, from = 0): Promise<Omit<Recalled, 'outcomeEvents'>> {
  const { runId } = run;
  const read = (from > 0 && paged.get(runId)) || (await readJournal(client, run));
  const { journal, all } = read;
  let end = from;
  for (let bytes = 0; end < all.length; end++) {
    bytes += Buffer.byteLength(JSON.stringify(all[end]));
    if (bytes > PAGE_BYTES && end > from) break;
  }
  const next = end < all.length ? end : undefined;
  if (next && !paged.has(runId)) setTimeout(() => paged.delete(runId), KEEP_MS).unref();
  if (next) paged.set(runId, read);
  else paged.delete(runId);
  const entries = Object.fromEntries(all.slice(from, end));
  return { runId, journal: { ...journal, entries }, version: LIBRARY_VERSION, next };
}

async function readJournal(client: Client, { workflowId, runId }: Run) {
  const { journal } = await readRun(client, workflowId, runId);
  if (Buffer.byteLength(JSON.stringify(journal)) > MAX_JOURNAL_BYTES) dropUndoneValues(journal);
  const all = Object.entries(journal.entries);
  // A saga that no client started learns its start here. One that has made calls without it goes on so.
  if (all.length === 0 && !journal.express) journal.sagaStartedAt ??= journal.startedAt;
  const { payloadConverter } = client.options.loadedDataConverter;
  if (sizeOf(payloadConverter, journal.firstArgs) > MAX_ARGS_BYTES) journal.firstArgs = undefined;
  return { journal, all };
}

/** No call needs them any more, and the new run's history must have room for its own. */
function dropUndoneValues(journal: Journal) {
  for (const entry of entriesOf(journal))
    if (verdictOf(entryOf(journal, { ...entry, action: 'undo' }))) entry.input = entry.result = undefined;
}

/** A workflow cannot see its own arguments or its history, so it asks for this. */
export async function summarizeRun(client: Client, { workflowId, runId }: Run): Promise<RunSummary> {
  const events = await fetchEvents(client, workflowId, runId);
  const run = await readEvents(client, workflowId, events);
  return {
    eventCount: events.length,
    args: packedArgs(client, run.args),
    hasOwnWork: await showsOwnWork(run, events, decoderFor(client, workflowId)),
  };
}
