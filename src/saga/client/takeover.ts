// A run that was terminated, timed out or failed is finished by a new run under the same id.
import { WorkflowClient, WorkflowNotFoundError, type Client } from '@temporalio/client';
import { abandon, openSince, type Journal } from '../model/journal.js';
import { FOREVER_MS } from '../model/policy.js';
import { attributes, JOURNAL_HEADER } from '../model/protocol.js';
import { headline, type Intervention } from '../model/state.js';
import { sizeOf } from '../model/values.js';
import type { RunHistory } from './history.js';
import { busyUntil } from './read.js';
import { decoderFor, readAlone } from './runs.js';
import { startRun } from './start.js';

// With the run's arguments beside it, a start stays under gRPC's limit of 4 MiB.
const MAX_JOURNAL_BYTES = 1_800_000;

/** Starts a run that takes over from a stopped one, unless somebody else just did. */
export async function takeOver(client: Client, stopped: RunHistory, request?: Omit<Intervention, 'at'>) {
  // The watchdog may put a placeholder in its way at any moment.
  for (let run = stopped; run.stopped; run = await readAlone(client, run.sagaId)) {
    const { memo, options } = await successorOf(client, run, request);
    if (!run.closed) {
      await client.workflow
        .getHandle(run.sagaId, run.runId)
        .terminate('A new run takes over from this placeholder')
        .catch((error: unknown) => {
          if (!(error instanceof WorkflowNotFoundError)) throw error;
        });
    }
    if (await startRun(client.workflow, run, memo, options)) return;
  }
}

/**
 * Temporal deletes a closed run after its retention, and the saga would vanish with its effects standing.
 * This starts a placeholder: an open run that holds the journal, and whose first task is put off for ever.
 */
export async function keepVisible(client: Client, run: RunHistory) {
  // Should Temporal wake it, nothing is called before a person has asked for a retry.
  const { memo, options } = await successorOf(client, run, { action: 'hold', note: 'its run had stopped' });
  const { namespace, dataConverter, loadedDataConverter } = client.options;
  const journal = abandon(run.journal);
  const fits = sizeOf(loadedDataConverter.payloadConverter, journal) <= MAX_JOURNAL_BYTES;
  const header = await decoderFor(client, run.sagaId).encode(fits ? journal : withoutValues(journal));
  // Only an interceptor can set a header. A memo would be copied into every list.
  const workflows = new WorkflowClient({
    connection: client.connection,
    namespace,
    dataConverter,
    interceptors: [
      { startWithDetails: (input, next) => next({ ...input, headers: { [JOURNAL_HEADER]: header } }) },
    ],
  });
  const { at } = run.stopped!;
  await startRun(
    workflows,
    run,
    { ...memo, resumes: { ...memo.resumes, stoppedAt: at } },
    {
      ...options,
      startDelay: FOREVER_MS,
      typedSearchAttributes: [
        { key: attributes.status, value: 'needs_attention' },
        { key: attributes.unfinished, value: 'yes' },
        { key: attributes.takesOver, value: 'yes' },
        { key: attributes.openSince, value: new Date(openSince(journal) ?? at) },
        ...(journal.reason ? [{ key: attributes.reason, value: headline(journal.reason) }] : []),
      ],
    },
  );
}

async function successorOf(client: Client, run: RunHistory, request?: Omit<Intervention, 'at'>) {
  const { at, ...reason } = run.stopped!;
  const { staticSummary } = await client.workflow.getHandle(run.sagaId, run.runId).describe();
  const intervention = request && { ...request, at: new Date().toISOString() };
  const resumes = { runId: run.runId, reason, intervention, busyUntil: await busyUntil(client, run) };
  const options = {
    staticSummary: await staticSummary(),
    workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
  } as const;
  return { memo: { ...run.start, resumes }, options };
}

/** The stopped run supplies the inputs and results for as long as it is kept. */
const withoutValues = (journal: Journal): Journal => ({
  ...journal,
  entries: Object.fromEntries(
    Object.entries(journal.entries).map(([id, { input, result, ...entry }]) => [id, entry]),
  ),
});
