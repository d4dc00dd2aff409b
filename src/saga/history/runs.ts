import { isDeepStrictEqual } from 'node:util';
import { status } from '@grpc/grpc-js';
import { isGrpcServiceError, type Client } from '@temporalio/client';
import { mayAbort } from '../model/direction.js';
import { apply } from '../model/facts.js';
import { merge } from '../model/merge.js';
import { pack } from '../model/values.js';
import { Decoder, walkHistory } from './decode.js';
import { orIfNotFound, SagaNotFound } from './errors.js';
import { readHistory, type Event, type RunHistory } from './run-history.js';
import { allRows, quoted, searchablePrefix } from './visibility.js';

export const decoderFor = ({ options }: Client, sagaId: string) =>
  new Decoder(options.loadedDataConverter, options.namespace, sagaId);

/** A run's history, by default the id's current one, with what other runs know and it has yet to recall. */
export async function readRun(client: Client, sagaId: string, runId?: string): Promise<RunHistory> {
  return withOtherRuns(client, await readAlone(client, sagaId, runId));
}

/** Only what this run's own history says. With a `workflowType`, a workflow of another type is not found. */
export async function readAlone(client: Client, sagaId: string, runId?: string, workflowType?: string) {
  const events = await fetchEvents(client, sagaId, runId);
  const actualType = events[0]?.workflowExecutionStartedEventAttributes?.workflowType?.name;
  if (workflowType && actualType !== workflowType) throw new SagaNotFound(sagaId);
  return readEvents(client, sagaId, events);
}

export async function readEvents(client: Client, sagaId: string, events: Event[]) {
  const decoder = decoderFor(client, sagaId);
  await decoder.retrieve({ history: { events } }, walkHistory);
  return readHistory(sagaId, events, decoder);
}

export async function fetchEvents(client: Client, sagaId: string, runId?: string): Promise<Event[]> {
  const { events } = await client.workflow.getHandle(sagaId, runId).fetchHistory().catch(notFoundAs(sagaId));
  return events ?? [];
}

/** Unlike the SDK's `describe`, it decodes nothing, and so works for a run that cannot be decrypted. */
export function describeRun(
  { workflowService, options: { namespace } }: Client,
  sagaId: string,
  runId?: string,
) {
  return workflowService
    .describeWorkflowExecution({ namespace, execution: { workflowId: sagaId, runId } })
    .catch(notFoundAs(sagaId));
}

const notFoundAs =
  (sagaId: string) =>
  (error: unknown): never => {
    // A namespace that does not exist has the same status.
    const isMissing =
      isGrpcServiceError(error) &&
      error.code === status.NOT_FOUND &&
      !/Namespace \S+ is not found/.test(error.message);
    throw isMissing ? new SagaNotFound(sagaId) : error;
  };

export async function withOtherRuns(client: Client, own: RunHistory): Promise<RunHistory> {
  if (!own.behind) return own;
  const others = await otherRuns(client, own);
  const runs = [...others, own];
  for (const other of others) apply(other.journal, { type: 'abandoned' });
  const journal = runs.map((run) => run.journal).reduce(merge);
  // What a takeover asked for holds from its start, whether or not a worker has seen it.
  for (const { start, isPlaceholder } of runs) {
    if (!start?.resumes || isPlaceholder) continue;
    const { reason, intervention } = start.resumes;
    if (mayAbort(journal)) apply(journal, { type: 'aborted', reason });
    if (intervention && intervention.at > (journal.control?.at ?? ''))
      apply(journal, { type: 'controlled', intervention });
  }
  const firstArgs = journal.firstArgs ?? packedArgs(client, runs[0]!.args);
  const isSame = isDeepStrictEqual(firstArgs, packedArgs(client, own.args));
  return {
    ...own,
    decidedAt: runs.find((run) => run.decidedAt)?.decidedAt,
    errors: joinErrors(runs),
    journal: { ...journal, firstArgs: isSame ? undefined : firstArgs, blocked: own.journal.blocked },
  };
}

function joinErrors(runs: RunHistory[]) {
  const all: RunHistory['errors'] = new Map();
  for (const [id, errors] of runs.flatMap((run) => [...run.errors]))
    all.set(id, [...(all.get(id) ?? []), ...errors]);
  return all;
}

export const packedArgs = ({ options }: Client, args: unknown[]) =>
  args.map((arg) => pack(options.loadedDataConverter.payloadConverter, arg).packed);

/** The id's other runs that Temporal still keeps, oldest first. */
async function otherRuns(client: Client, own: RunHistory) {
  const runs = [own];
  const runIds = new Set<string | undefined>();
  let hasSearched = false;
  // A history names the run that it takes over from. The visibility store lags and may be down, so it is
  // asked only where that is not enough.
  for (const run of runs) {
    // One that has recalled knows all that came before it.
    if (!run.behind) continue;
    const found = [run.predecessor];
    if (run.unlinked && !hasSearched) found.push(...(await searchRunIds(client, own)));
    hasSearched ||= run.unlinked;
    for (const runId of found) {
      if (!runId || runId === own.runId || runIds.has(runId)) continue;
      runIds.add(runId);
      // A saga may continue as a workflow of another type, but a stranger under its id is no part of it.
      const other = await readAlone(
        client,
        own.sagaId,
        runId,
        runId === run.predecessor ? undefined : own.workflowType,
      ).catch(orIfNotFound(undefined));
      if (other) runs.push(other);
    }
  }
  return runs.slice(1).sort((a, b) => a.lastEventAt.localeCompare(b.lastEventAt));
}

async function searchRunIds(client: Client, { sagaId, workflowType }: RunHistory) {
  const prefix = searchablePrefix(sagaId);
  const query = prefix
    ? `WorkflowId ${prefix === sagaId ? '=' : 'STARTS_WITH'} ${quoted(prefix)}`
    : `WorkflowType = ${quoted(workflowType)}`;
  const runIds = [];
  for await (const { execution } of allRows(client, query))
    if (execution!.workflowId === sagaId) runIds.push(execution!.runId!);
  return runIds;
}
