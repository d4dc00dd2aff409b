import { setTimeout } from 'node:timers/promises';
import { rowOf, run, type Database } from './query.js';

const DAY_MS = 86_400_000;
const MIN_DAYS = 1;
const MAX_DAYS = 36_500;
const BATCH = 1000;

const daysAgo = (days: number) => new Date(Date.now() - days * DAY_MS);

/**
 * Deletes the keys that no call has used for `olderThanDays`, and returns how many it found. Call it outside a
 * transaction, so that each batch lets go of its locks.
 */
export async function pruneKeys(db: Database, { olderThanDays }: { olderThanDays: number }): Promise<number> {
  if (!(typeof olderThanDays === 'number' && olderThanDays >= MIN_DAYS && olderThanDays <= MAX_DAYS)) {
    throw new RangeError(`olderThanDays must be from ${MIN_DAYS} to ${MAX_DAYS}, not ${olderThanDays}`);
  }
  const cutoff = daysAgo(olderThanDays).toISOString();
  let pruned = 0;

  // Walking the primary key bounds each statement, and spares every do and undo an index on the time.
  for (let first: string | null = ''; first !== null;) {
    const began = performance.now();
    const batch: Batch = await batchFrom(db, first, cutoff);
    if (batch.last === null) break;
    const range = [first, batch.last];
    if (Number(batch.undated) > 0) {
      // A row of an earlier version may have been used a moment ago, so its age counts from now.
      const now = new Date().toISOString();
      await run(
        db,
        'update saga_keys set used = $1 where key between $2 and $3 and used is null',
        now,
        ...range,
      );
    }
    if (Number(batch.expired) > 0) {
      // Before the first key goes, so that no call can miss both its key and the cutoff.
      if (pruned === 0) await recordCutoff(db, cutoff);
      await run(db, 'delete from saga_keys where key between $1 and $2 and used < $3', ...range, cutoff);
      pruned += Number(batch.expired);
    }
    ({ first } = await rowOf<{ first: string | null }>(
      db,
      'select min(key) as first from saga_keys where key > $1',
      batch.last,
    ));
    // SQLite has one lock and no queue for it, so other writers get their turn only while we rest.
    await setTimeout(performance.now() - began);
  }
  return pruned;
}

/** Drivers give a count as a number, a bigint or a string. */
interface Batch {
  last: string | null;
  undated: unknown;
  expired: unknown;
}

const batchFrom = (db: Database, first: string, cutoff: string) =>
  rowOf<Batch>(
    db,
    `select max(key) as last, count(*) - count(used) as undated, count(case when used < $1 then 1 end) as expired
      from (select key, used from saga_keys where key >= $2 order by key limit ${BATCH}) as batch`,
    cutoff,
    first,
  );

async function recordCutoff(db: Database, cutoff: string) {
  await run(db, 'insert into saga_keys_pruned (cutoff) values ($1) on conflict do nothing', cutoff);
  await run(db, 'delete from saga_keys_pruned where cutoff < $1', cutoff);
}

/** A saga uses its keys after it starts, so only one that started before the latest cutoff can have lost any. */
export async function mayBePruned(db: Database, sagaStartedAt = ''): Promise<boolean> {
  const started = new Date(sagaStartedAt);
  // Nearly every saga is too young for any cutoff, which saves its calls a query.
  if (!(started < daysAgo(MIN_DAYS))) return false;
  const { cutoff } = await rowOf<{ cutoff: string | null }>(
    db,
    'select max(cutoff) as cutoff from saga_keys_pruned',
  );
  return cutoff !== null && started < new Date(cutoff);
}
