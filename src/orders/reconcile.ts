import pMap from 'p-map';
import type { Config } from '../common/config.js';
import { endpoints, serviceNames, type ServiceName } from '../common/endpoints.js';
import { grpcCodeOf, orIfNotFound } from '../saga/history/errors.js';
import type { SagaClient, SagaState } from '../saga/client/index.js';
import { BooksNotListed, readBooks } from '../saga/service/books.js';
import { orderIdOf, sagaIdOf } from './names.js';

const meanings = {
  no_saga: 'an effect stands, but no saga knows of it',
  standing: 'an effect stands for a cancelled order',
  missing: 'an effect is missing from a confirmed order',
  double: 'an effect, or its undo, happened more than once',
  unreadable: 'its history cannot be read',
};

export interface Finding {
  orderId: string;
  service?: ServiceName;
  kind: keyof typeof meanings;
  detail: string;
}

export interface Reconciliation {
  /** Orders that were compared. */
  checked: number;
  /** Orders that were still in flight or waiting for a person. */
  skipped: number;
  /** Orders from before `since`, or whose history has expired. Absent if there are none. */
  older?: number;
  /** Services that list no books. */
  unchecked: ServiceName[];
  findings: Finding[];
}

/** All that reconciliation needs of a finished saga, small enough to keep for every order. */
interface Expected {
  confirmed: boolean;
  done: string[];
  byHand: string[];
}

export interface ReconcileOptions {
  /** Orders that began before this are left out. */
  since?: Date;
  /** How long Temporal keeps a finished order. An effect that is older may have lost its saga. */
  retentionMs?: number;
  progress?(message: string): void;
}

const CONCURRENCY = 16;

/** Compares the saga logs with the services' books. It changes nothing, and may run while orders do. */
export async function reconcile(
  sagas: SagaClient,
  config: Config,
  { since, retentionMs = Infinity, progress = () => {} }: ReconcileOptions = {},
): Promise<Reconciliation> {
  // Sagas first: one that has finished now cannot change the books that are read afterwards.
  const finished = new Map<string, Expected>();
  const skipped = new Set<string>();
  const older = new Set<string>();
  const findings: Finding[] = [];
  await pMap(
    sagas.all(),
    async ({ id, startedAt }, index) => {
      if (since && new Date(startedAt) < since) return older.add(orderIdOf(id));
      const state = await sagas
        .state(id)
        .catch(orIfNotFound(undefined))
        .catch((error: Error) => {
          if (grpcCodeOf(error) !== undefined) throw error;
          findings.push({
            orderId: orderIdOf(id),
            kind: 'unreadable',
            detail: `${meanings.unreadable}: ${error.message}`,
          });
        });
      if (state?.finished) finished.set(orderIdOf(id), expectedBy(state));
      else skipped.add(orderIdOf(id));
      if ((index + 1) % 500 === 0) progress(`Read ${index + 1} sagas`);
    },
    { concurrency: CONCURRENCY },
  );
  progress(`Read all ${finished.size + skipped.size} sagas`);

  const knownSince = Math.max(since?.getTime() ?? 0, Date.now() - retentionMs);
  const unchecked: ServiceName[] = [];
  for (const service of serviceNames.filter((name) => !config.services[name].absent)) {
    const books = await tally(config, service);
    progress(books ? `Read the books of ${service}` : `${service} lists no books`);
    if (!books) {
      unchecked.push(service);
      continue;
    }
    const report = (orderId: string, kind?: Finding['kind']) =>
      kind && findings.push({ orderId, service, kind, detail: meanings[kind] });

    for (const [orderId, expected] of finished)
      report(orderId, difference(expected, endpoints[service].step, books.get(orderId)));
    // An order may have been placed since the sagas were listed.
    const strangers = [...books].filter(
      ([id, count]) => count.do !== count.undo && !finished.has(id) && !skipped.has(id) && !older.has(id),
    );
    await pMap(
      strangers,
      async ([orderId, { lastAt }]) => {
        if (lastAt < knownSince) older.add(orderId);
        else if (await sagas.exists(sagaIdOf(orderId))) skipped.add(orderId);
        else report(orderId, 'no_saga');
      },
      { concurrency: CONCURRENCY },
    );
  }
  return {
    checked: finished.size,
    skipped: skipped.size,
    older: older.size || undefined,
    unchecked,
    findings,
  };
}

function expectedBy({ committed, log }: SagaState): Expected {
  return {
    confirmed: committed,
    done: log.filter(({ action, outcome }) => action === 'do' && outcome === 'done').map(({ step }) => step),
    byHand: log.filter(({ outcome }) => outcome === 'resolved').map(({ step }) => step),
  };
}

function difference({ confirmed, done, byHand }: Expected, step: string, count = { do: 0, undo: 0 }) {
  if (count.do > 1 || count.undo > count.do) return 'double';
  // What a person settled may have been settled outside these books.
  if (byHand.includes(step)) return undefined;
  const stands = count.do > count.undo;
  if (!confirmed) return stands ? 'standing' : undefined;
  if (done.includes(step)) return stands ? undefined : 'missing';
  return stands ? 'no_saga' : undefined;
}

async function tally({ services }: Config, service: ServiceName) {
  const counts = new Map<string, { do: number; undo: number; lastAt: number }>();
  try {
    for await (const { orderId, action, at } of readBooks(services[service].url, services[service])) {
      const count = counts.get(orderId) ?? { do: 0, undo: 0, lastAt: 0 };
      count[action]++;
      // An entry with no time may be new.
      count.lastAt = Math.max(count.lastAt, Date.parse(String(at)) || Infinity);
      counts.set(orderId, count);
    }
    return counts;
  } catch (error) {
    if (error instanceof BooksNotListed) return undefined;
    throw new Error(`Could not read the books of ${service}: ${(error as Error).message}`, { cause: error });
  }
}
