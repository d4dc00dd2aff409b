// A run that was terminated, timed out or failed is finished by a new run under the same id.
import { WorkflowClient, WorkflowNotFoundError, type Client, type WorkflowOptions } from '@temporalio/client';
import type { SearchAttributePair } from '@temporalio/common';
import { apply } from '../model/facts.js';
import type { Journal } from '../model/journal.js';
import { FOREVER_MS } from '../model/policy.js';
import { attributes, JOURNAL_HEADER, memoFields } from '../model/protocol.js';
import type { Intervention } from '../model/state.js';
import { sizeOf } from '../model/values.js';
import { attributesOf } from '../model/view.js';
import type { RunHistory } from '../history/run-history.js';
import { lingering } from '../history/state.js';
import { decoderFor, describeRun, readAlone } from '../history/runs.js';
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
    if ((await isCurrent(client, run)) && (await startRun(client.workflow, run, memo, options))) return;
  }
}

/**
 * Temporal deletes a closed run after its retention, and the saga would vanish with its effects standing.
 * This starts a placeholder: an open run that holds the journal, and whose first task is put off for ever.
 * False if the journal is too large for that.
 */
export async function keepVisible(client: Client, run: RunHistory) {
  // Should Temporal wake it, nothing is called before a person has asked for a retry.
  const { memo, options } = await successorOf(client, run, { action: 'hold', note: 'its run had stopped' });
  const { namespace, dataConverter, loadedDataConverter } = client.options;
  const { journal } = run;
  apply(journal, { type: 'abandoned' });
  const fits = (kept: Journal) => sizeOf(loadedDataConverter.payloadConverter, kept) <= MAX_JOURNAL_BYTES;
  const kept = fits(journal) ? journal : withoutValues(journal);
  // A placeholder with part of the journal would later undo only part of the saga.
  if (!fits(kept)) return false;
  const header = await decoderFor(client, run.sagaId).encode(kept);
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
  const shown = attributesOf({ ...journal, finished: false, blocked: { since: at, lastError: '' } }).filter(
    (pair): pair is SearchAttributePair => pair.value !== null,
  );
  if (!(await isCurrent(client, run))) return true;
  await startRun(
    workflows,
    run,
    { ...memo, resumes: { ...memo.resumes, stoppedAt: at } },
    {
      ...options,
      startDelay: FOREVER_MS,
      typedSearchAttributes: [...options.typedSearchAttributes, ...shown],
    },
  );
  return true;
}

/** Temporal would start a successor also after a later run that has closed, and what that did would be lost. */
async function isCurrent(client: Client, { sagaId, runId }: RunHistory) {
  return (await describeRun(client, sagaId)).workflowExecutionInfo?.execution?.runId === runId;
}

/** A successor keeps what its user gave the stopped run. */
async function successorOf(client: Client, run: RunHistory, request?: Omit<Intervention, 'at'>) {
  const { at, ...reason } = run.stopped!;
  const described = await client.workflow.getHandle(run.sagaId, run.runId).describe();
  const { [memoFields.decision]: _, ...ownMemo } = described.memo ?? {};
  const intervention = request && { ...request, at: new Date().toISOString() };
  const resumes = { runId: run.runId, reason, intervention, ...(await lingering(client, run)) };
  const options = {
    staticSummary: await described.staticSummary(),
    staticDetails: await described.staticDetails(),
    priority: described.priority,
    memo: ownMemo,
    typedSearchAttributes: described.typedSearchAttributes.getAll().filter(({ key }) => isUsersOwn(key.name)),
    workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
  } satisfies Partial<WorkflowOptions>;
  return { memo: { ...run.start, resumes }, options };
}

/** The library and the server set their own search attributes on each run. */
const isUsersOwn = (name: string) =>
  !/^(Temporal|BuildIds$|BinaryChecksums$)/.test(name) &&
  !Object.values(attributes).some((key) => key.name === name);

/** The stopped run supplies the inputs and results for as long as it is kept. */
const withoutValues = (journal: Journal): Journal => ({
  ...journal,
  entries: Object.fromEntries(
    Object.entries(journal.entries).map(([id, { input, result, ...entry }]) => [id, entry]),
  ),
});
