import { rowOf, run, type Database } from './query.js';

/**
 * Makes the tables in which a service remembers its keys, or brings an earlier version's up to date. Any number
 * of processes may call it at once.
 */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- Callers may name their Kysely schema.
export async function createKeyTable<_Schema>(db: Database): Promise<void> {
  await change(
    db,
    `create table if not exists saga_keys
      (key text primary key, fingerprint text, answer text, undo_answer text, used text)`,
    'select key from saga_keys limit 0',
  );
  await change(
    db,
    'create table if not exists saga_keys_pruned (cutoff text primary key)',
    'select cutoff from saga_keys_pruned limit 0',
  );

  // It names the columns even of an empty table, and cannot fail, which would abort a caller's transaction.
  const columns = await rowOf<object>(
    db,
    'select saga_keys.* from (select 1) as one left join saga_keys on 1 = 0',
  );
  if ('used' in columns) return;
  // With no default and no index, neither database has to visit the rows.
  await change(db, 'alter table saga_keys add column used text', 'select used from saga_keys limit 0');
}

/** A change fails if another process makes it first, on PostgreSQL even with `if not exists`. */
async function change(db: Database, statement: string, proofOfChange: string) {
  try {
    await run(db, statement);
  } catch (error) {
    await run(db, proofOfChange).catch(() => Promise.reject(error));
  }
}
