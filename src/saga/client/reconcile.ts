import type { Client } from '@temporalio/client';
import pMap from 'p-map';
import type { SagaDetails } from '../history/details.js';
import { grpcCodeOf, orIfNotFound } from '../history/errors.js';
import { keyOf, partsOf } from '../model/call.js';
import { SetupError } from '../model/setup-error.js';
import {
  withNames,
  type KeyedEntry,
  type ListBooks,
  type NamedSaga,
  type SagaDefinition,
} from './definition.js';
import { retentionMs } from './namespace.js';
import { SagaClient } from './saga-client.js';

export interface Finding {
  id: string;
  /** The name of the books, by default that of their steps. */
  service?: string;
  step?: string;
  item?: string;
  kind: 'no_saga' | 'standing' | 'missing' | 'double' | 'unreadable';
  detail: string;
}

export interface Reconciliation {
  /** Sagas that were compared. */
  checked: number;
  /** Sagas that were still in flight or waiting for a person. */
  skipped: number;
  /** Sagas from before `since`, or whose history has expired. Absent if there are none. */
  older?: number;
  /** Services that list no books. */
  unchecked: string[];
  findings: Finding[];
}

export interface ReconcileOptions {
  /** Sagas that began before this are left out. */
  since?: Date;
  progress?(message: string): void;
}

/** All that reconciliation needs of a finished saga, small enough to keep for each. */
interface Expected {
  confirmed: boolean;
  sagaStartedAt?: string;
  done: Set<string>;
  byHand: Set<string>;
}

interface Count {
  do: number;
  undo: number;
  lastAt: number;
}

const CONCURRENCY = 16;
const NO_ENTRIES: Count = { do: 0, undo: 0, lastAt: 0 };

/** Compares a saga's logs with its providers' books, key by key. It changes nothing, and may run while sagas do. */
export async function reconcile(
  client: Client,
  definition: SagaDefinition,
  options: ReconcileOptions = {},
): Promise<Reconciliation> {
  const { since, progress = () => {} } = options;
  const saga = withNames(definition);
  const sources = sourcesOf(saga);
  const sagas = new SagaClient(client, saga);
  const knownSince = Math.max(since?.getTime() ?? 0, Date.now() - (await retentionMs(client)));
  // Sagas first: one that has finished by now cannot change the books that are read afterwards.
  const { finished, skipped, older, findings } = await readSagas(sagas, saga, options);
  const details = {
    no_saga: 'an effect stands, but no saga knows of it',
    standing: `an effect stands for a cancelled ${saga.noun}`,
    missing: `an effect is missing from a confirmed ${saga.noun}`,
    double: 'an effect, or its undo, happened more than once',
  };

  // To report it as standing would invite a refund. For a confirmed saga it is a double all the same.
  function isOfEarlierSaga({ key, sagaStartedAt }: KeyedEntry) {
    const expected = finished.get(partsOf(key)!.sagaId);
    return (
      !!sagaStartedAt &&
      !!expected?.sagaStartedAt &&
      !expected.confirmed &&
      sagaStartedAt < expected.sagaStartedAt
    );
  }

  const unchecked: string[] = [];
  for (const { service, steps, entries } of sources) {
    const isOurs = (key: string) => {
      const parts = partsOf(key);
      return (
        !!parts &&
        steps.includes(parts.step) &&
        (parts.sagaId.startsWith(saga.idPrefix) || finished.has(parts.sagaId))
      );
    };
    const { counts, strangeKey } = await tally(service, () => entries({ since }), isOurs, isOfEarlierSaga);
    progress(counts ? `Read the books of ${service}` : `${service} lists no books`);
    if (!counts) {
      unchecked.push(service);
      continue;
    }
    const doneKeys = [...finished.values()].flatMap(({ done }) => [...done].filter(isOurs));
    // Without declared steps, books that are given under a wrong name would match nothing, and pass.
    if (strangeKey && counts.size === 0 && finished.size > 0 && (doneKeys.length > 0 || !saga.steps))
      throw new SetupError(
        `No key in the books of ${service} is one of the step ${steps.join(' or ')}. They have ${strangeKey}, and a key reads ${doneKeys[0] ?? keyOf(saga.sagaIdOf('1'), steps[0]!)}`,
      );
    for (const key of doneKeys) if (!counts.has(key)) counts.set(key, NO_ENTRIES);

    async function compare([key, count]: [string, Count]) {
      const { sagaId, step, item } = partsOf(key)!;
      const expected = finished.get(sagaId);
      const kind = expected ? difference(expected, key, count) : await strangeness(sagaId, count);
      if (kind) findings.push({ id: saga.idOf(sagaId), service, step, item, kind, detail: details[kind] });
    }
    await pMap(counts, compare, { concurrency: CONCURRENCY });
  }
  return {
    checked: finished.size,
    skipped: skipped.size,
    older: older.size || undefined,
    unchecked,
    findings,
  };

  async function strangeness(sagaId: string, count: Count) {
    if (count.do === count.undo || skipped.has(sagaId) || older.has(sagaId)) return undefined;
    if (count.lastAt < knownSince) older.add(sagaId);
    // It may have started since the sagas were listed.
    else if (await sagas.exists(sagaId)) skipped.add(sagaId);
    else return 'no_saga' as const;
  }
}

/** Each set of books once, with the steps that it serves. */
function sourcesOf({ name, steps: declared, books = {} }: NamedSaga) {
  const sources = new Map<ListBooks, { service?: string; steps: string[] }>();
  for (const [step, given] of Object.entries(books)) {
    if (declared && !(step in declared))
      throw new SetupError(
        `The saga ${name} has books for ${step}, but its steps are ${Object.keys(declared).join(', ')}`,
      );
    const { entries, service } = typeof given === 'function' ? { entries: given, service: undefined } : given;
    sources.set(entries, { service, steps: [...(sources.get(entries)?.steps ?? []), step] });
  }
  if (sources.size === 0)
    throw new SetupError(`The saga ${name} has no books in its definition, so there is nothing to compare`);
  return [...sources].map(([entries, { service, steps }]) => ({
    entries,
    steps,
    service: service ?? steps.join(', '),
  }));
}

async function readSagas(sagas: SagaClient, saga: NamedSaga, { since, progress }: ReconcileOptions) {
  const [finished, skipped, older] = [new Map<string, Expected>(), new Set<string>(), new Set<string>()];
  const findings: Finding[] = [];
  await pMap(
    sagas.all(),
    async ({ id, startedAt }, index) => {
      if (since && new Date(startedAt) < since) return older.add(id);
      const details = await sagas
        .describe(id)
        .catch(orIfNotFound(undefined))
        .catch((error: Error) => {
          if (grpcCodeOf(error) !== undefined) throw error;
          findings.push({
            id: saga.idOf(id),
            kind: 'unreadable',
            detail: `its history cannot be read: ${error.message}`,
          });
        });
      if (details?.state.finished) finished.set(id, expectedBy(details));
      else skipped.add(id);
      if ((index + 1) % 500 === 0) progress?.(`Read ${index + 1} sagas`);
    },
    { concurrency: CONCURRENCY },
  );
  progress?.(`Read all ${finished.size + skipped.size} sagas`);
  return { finished, skipped, older, findings };
}

function expectedBy({ sagaId, sagaStartedAt, state: { committed, log } }: SagaDetails): Expected {
  const keys = (entries: typeof log) => new Set(entries.map(({ step, item }) => keyOf(sagaId, step, item)));
  return {
    confirmed: committed,
    sagaStartedAt,
    done: keys(log.filter(({ action, outcome }) => action === 'do' && outcome === 'done')),
    byHand: keys(log.filter(({ outcome }) => outcome === 'resolved')),
  };
}

function difference({ confirmed, done, byHand }: Expected, key: string, count: Count) {
  if (count.do > 1 || count.undo > count.do) return 'double';
  // What a person settled may have been settled outside these books.
  if (byHand.has(key)) return undefined;
  const stands = count.do > count.undo;
  if (!confirmed) return stands ? 'standing' : undefined;
  if (done.has(key)) return stands ? undefined : 'missing';
  return stands ? 'no_saga' : undefined;
}

/** There are no `counts` for a service that lists no books. `strangeKey` is one that is not ours. */
async function tally(
  service: string,
  entries: () => ReturnType<ListBooks>,
  isOurs: (key: string) => boolean,
  isLeftOut: (entry: KeyedEntry) => boolean,
) {
  const counts = new Map<string, Count>();
  let strangeKey: string | undefined;
  try {
    for await (const entry of await entries()) {
      const { key, action, at = NaN } = entry;
      if (!isOurs(key)) {
        strangeKey ??= String(key);
        continue;
      }
      if (isLeftOut(entry)) continue;
      if (action !== 'do' && action !== 'undo')
        throw new Error(`the action of ${key} is neither do nor undo`);
      const count = counts.get(key) ?? { ...NO_ENTRIES };
      count[action]++;
      // An entry with no time may be new.
      count.lastAt = Math.max(count.lastAt, new Date(at).getTime() || Infinity);
      counts.set(key, count);
    }
    return { counts, strangeKey };
  } catch (error) {
    if ((error as Error).name === 'BooksNotListed') return {};
    throw new Error(`Could not read the books of ${service}: ${(error as Error).message}`, { cause: error });
  }
}
