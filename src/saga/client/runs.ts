import { isGrpcServiceError, type Client } from '@temporalio/client';
import { abandon, apply, isUndecided, merge, type Journal } from '../model/journal.js';
import { grpc, orIfNotFound, SagaNotFound } from './errors.js';
import { readHistory, type RunHistory } from './history.js';
import { quoted } from './list.js';

/** A run's history, by default the id's current one. If it has yet to recall other runs, that is done for it. */
export async function readRun(client: Client, sagaId: string, runId?: string): Promise<RunHistory> {
  const run = await readAlone(client, sagaId, runId);
  return run.behind ? { ...run, journal: await joinRuns(client, sagaId, run) } : run;
}

/** Only what this run's own history says. */
export async function readAlone(client: Client, sagaId: string, runId?: string) {
  const { events } = await client.workflow
    .getHandle(sagaId, runId)
    .fetchHistory()
    .catch((error: unknown) => {
      // A namespace that does not exist has the same status.
      const isMissing =
        isGrpcServiceError(error) &&
        error.code === grpc.notFound &&
        !/Namespace \S+ is not found/.test(error.message);
      throw isMissing ? new SagaNotFound(sagaId) : error;
    });
  return readHistory(events ?? [], client.options.loadedDataConverter);
}

async function joinRuns(client: Client, sagaId: string, own: RunHistory): Promise<Journal> {
  // Lists lag, but a history names the run that it takes over from.
  const runIds = new Set([own.predecessor]);
  for await (const { runId } of client.workflow.list({ query: `WorkflowId = ${quoted(sagaId)}` }))
    runIds.add(runId);
  const others: RunHistory[] = [];
  for (const runId of runIds) {
    if (!runId || runId === own.runId) continue;
    const other = await readAlone(client, sagaId, runId).catch(orIfNotFound(undefined));
    if (other) others.push(other);
    runIds.add(other?.predecessor);
  }
  others.sort((a, b) => a.lastEventAt.localeCompare(b.lastEventAt));

  const runs = [...others, own];
  const journal = runs.map((run) => (run === own ? run.journal : abandon(run.journal))).reduce(merge);
  // What a resume asked for holds from its start, whether or not a worker has seen it.
  for (const { resumes } of runs.flatMap((run) => run.start ?? [])) {
    if (!resumes) continue;
    const { reason, intervention } = resumes;
    if (!journal.committed && !Object.values(journal.entries).some(isUndecided))
      apply(journal, { type: 'aborted', reason });
    if (intervention && intervention.at > (journal.control?.at ?? ''))
      apply(journal, { type: 'controlled', intervention });
  }
  return journal;
}
