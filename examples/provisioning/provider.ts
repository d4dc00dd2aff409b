import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Kysely, sql, SqliteDialect, type SqliteDatabase } from 'kysely';
import Database from 'libsql';
import { loadSettings } from 'temporal-saga/app';
import type { KeyedEntry } from 'temporal-saga/client';
import { createKeyTable, doOnce, resultOf, undoOnce } from 'temporal-saga/service';
import type { Call } from 'temporal-saga/worker';

interface Tables {
  books: KeyedEntry;
  blocks: { server: string; block: number };
}

/** In a file, so that they outlive a worker and `saga reconcile` can read them. */
async function openBooks(name: string) {
  const { DATA_DIR } = loadSettings();
  await mkdir(DATA_DIR, { recursive: true });
  const sqlite = new Database(join(DATA_DIR, `${name}.db`));
  sqlite.exec('pragma busy_timeout = 5000; pragma journal_mode = wal');
  const db = new Kysely<Tables>({
    dialect: new SqliteDialect({ database: sqlite as unknown as SqliteDatabase }),
  });
  await createKeyTable(db);
  await sql`create table if not exists books (key text, action text, at text)`.execute(db);
  await sql`create table if not exists blocks (server text, block integer)`.execute(db);
  return db;
}

const enter = (db: Kysely<Tables>, { key, action }: Call) =>
  db.insertInto('books').values({ key, action, at: new Date().toISOString() }).execute();

/** Stands in for a cloud at which a key acts once, is undone once, and never acts after its undo. */
export async function openProvider(name: string) {
  const db = await openBooks(name);
  return {
    /** `decide` throws a `Refusal` to say no. */
    async create(request: object, call: Call, decide?: () => void) {
      const answer = await db.transaction().execute((trx) => {
        const effect = async () => {
          decide?.();
          await enter(trx, call);
          return { id: call.key };
        };
        return doOnce(trx, call.key, request, effect, call);
      });
      return resultOf(answer);
    },

    async remove(undo: Call) {
      const answer = await db.transaction().execute((trx) => {
        const revert = async () => void (await enter(trx, undo));
        return undoOnce(trx, undo.key, revert, undo);
      });
      return resultOf(answer);
    },

    copyBlock: (server: string, block: number) => db.insertInto('blocks').values({ server, block }).execute(),
  };
}

/** Lists a provider's entries, for the `books` of a saga's definition. */
export const booksOf = (name: string) => async () => {
  const db = await openBooks(name);
  return db
    .selectFrom('books')
    .selectAll()
    .execute()
    .finally(() => db.destroy());
};
