import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Kysely, sql, SqliteDialect, type SqliteDatabase } from 'kysely';
import Database from 'libsql';
import { loadSettings } from 'temporal-saga/app';
import type { KeyedEntry } from 'temporal-saga/client';
import { createKeyTable, doOnce, resultOf, undoOnce } from 'temporal-saga/service';
import type { Call, Undo } from 'temporal-saga/worker';

type Books = Kysely<{ books: KeyedEntry }>;

/** In a file, because `saga reconcile` reads them from another process. */
async function openBooks(name: string): Promise<Books> {
  const { DATA_DIR } = loadSettings();
  await mkdir(DATA_DIR, { recursive: true });
  const sqlite = new Database(join(DATA_DIR, `${name}.db`));
  sqlite.exec('pragma busy_timeout = 5000; pragma journal_mode = wal');
  const db: Books = new Kysely({
    dialect: new SqliteDialect({ database: sqlite as unknown as SqliteDatabase }),
  });
  await createKeyTable(db);
  await sql`create table if not exists books (key text, action text, at text)`.execute(db);
  return db;
}

const enter = (db: Books, { key, action }: Call) =>
  db.insertInto('books').values({ key, action, at: new Date().toISOString() }).execute();

/** Stands in for a firm at which a key acts once, is undone once, and never acts after its undo. */
export async function openProvider(name: string) {
  const db = await openBooks(name);
  return {
    /** `decide` throws a `Refusal` to say no. */
    async book(request: object, call: Call, decide?: () => void) {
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

    async cancel(undo: Undo, terms: object = {}) {
      const answer = await db.transaction().execute((trx) => {
        const revert = () => enter(trx, undo).then(() => terms);
        return undoOnce(trx, undo.key, revert, undo);
      });
      return resultOf(answer);
    },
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
