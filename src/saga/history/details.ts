import type { Client } from '@temporalio/client';
import { childIdOf, partsOf } from '../model/call.js';
import { entriesOf, entryId, isHeld, isOutstanding, isUndecided } from '../model/journal.js';
import type { Cause, Intervention, SagaState } from '../model/state.js';
import { unpack } from '../model/values.js';
import { versionOf } from '../model/version.js';
import type { RunHistory } from './run-history.js';
import { stateOfRun } from './state.js';

/** What history knows of a log entry beyond the log. */
export interface EntryDetails {
  /** Oldest first, and without repeats. Temporal keeps only some of them. */
  errors: Cause[];
  nextTryAt?: string;
  /** The saga cannot end without its verdict, so an operator may resolve it. */
  mustSettle: boolean;
  /** To resolve it, an operator must say whether it took effect. */
  needsOutcome: boolean;
  /** Its provider has answered `Pending`, and may yet finish it. */
  wasAccepted: boolean;
  /** It is tried again only when an operator asks for that. */
  isHalted: boolean;
  isPivot: boolean;
  isAfterCommit: boolean;
  /** It is open only because of a hold. */
  onlyHeld: boolean;
  /** The id of the child saga behind it. */
  childId?: string;
}

export interface SagaDetails<Args = unknown[]> {
  sagaId: string;
  state: SagaState;
  /** The arguments that the saga was started with. */
  args: Args;
  /** Pass it as `ifVersion`, and an action is turned down if the saga has changed meanwhile. */
  version: string;
  startedAt?: string;
  /** See `Call`. */
  sagaStartedAt?: string;
  /** When it committed, or began to be undone. */
  decidedAt?: string;
  /** When its cancel window ends. */
  commitsAt?: string;
  hold?: Intervention;
  parentId?: string;
  /** It ran in express mode, so steps may have taken effect that the log does not show. */
  isExpress: boolean;
  /** In the order of the log. */
  entries: EntryDetails[];
}

export async function detailsOf(client: Client, run: RunHistory): Promise<SagaDetails> {
  const { journal, sagaId, start } = run;
  const { payloadConverter } = client.options.loadedDataConverter;
  const version = versionOf(journal, !!run.stopped);
  const state = await stateOfRun(client, run);
  const { startedAt } = journal;
  const windowMs = start?.policy?.cancelWindowMs;
  return {
    sagaId,
    state,
    args: journal.firstArgs?.map((arg) => unpack(payloadConverter, arg)) ?? run.args,
    version,
    startedAt,
    sagaStartedAt: journal.sagaStartedAt,
    decidedAt: run.decidedAt,
    commitsAt: windowMs && startedAt ? new Date(Date.parse(startedAt) + windowMs).toISOString() : undefined,
    hold: isHeld(journal) && !journal.finished ? journal.control : undefined,
    isExpress: !!journal.express,
    parentId: start?.parent && partsOf(sagaId)?.sagaId,
    entries: entriesOf(journal).map((entry) => ({
      errors: [
        ...new Map(run.errors.get(entryId(entry))?.map((error) => [JSON.stringify(error), error])).values(),
      ],
      nextTryAt: run.nextTries.get(entryId(entry)),
      mustSettle: isOutstanding(entry),
      needsOutcome: isUndecided(entry),
      wasAccepted: !!entry.polls && entry.outcome !== 'refused',
      isHalted: entry.outcome !== 'running' && (!!entry.doubted || entry.outcome === 'refused'),
      isPivot: entry.role === 'pivot',
      isAfterCommit: entry.action === 'do' && entry.role === 'owed',
      onlyHeld: !!entry.open?.onlyHeld,
      childId: entry.child && childIdOf(sagaId, entry),
    })),
  };
}
