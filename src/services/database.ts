import {
  Kysely,
  sql,
  SqliteDialect,
  type Generated,
  type SqliteDatabase,
  type SqliteStatement,
} from 'kysely';
import Database from 'libsql';
import { createKeyTable } from '../saga/service/index.js';

export interface Tables {
  /** The books. They only grow: an undo is a second entry beside the first. */
  entries: {
    id: Generated<number>;
    key: string;
    order_id: string;
    action: 'do' | 'undo';
    at: string;
    data: string;
  };
  stock: { sku: string; quantity: number };
}

export function openSqlite<DB>(file: string): Kysely<DB> {
  const sqlite = new Database(file);
  // An answer must survive a power cut, as Temporal's record of it does.
  sqlite.exec('pragma journal_mode = wal; pragma synchronous = full; pragma busy_timeout = 5000');
  const statements = new Map<string, SqliteStatement>();
  const database: SqliteDatabase = {
    close: () => sqlite.close(),
    prepare(text) {
      if (!statements.has(text)) statements.set(text, sqlite.prepare(text) as unknown as SqliteStatement);
      return statements.get(text)!;
    },
  };
  return new Kysely<DB>({ dialect: new SqliteDialect({ database }) });
}

export async function openBooks(file: string): Promise<Kysely<Tables>> {
  const db = openSqlite<Tables>(file);
  await createKeyTable(db);
  await sql`create table if not exists entries (id integer primary key, key text not null,
    order_id text not null, action text not null, at text not null, data text not null)`.execute(db);
  await sql`create index if not exists entries_by_order on entries (order_id)`.execute(db);
  return db;
}
