import { Kysely, PostgresDialect, sql, type Transaction } from 'kysely';
import pg from 'pg';
import { createKeyTable, doOnce, Refusal, resultOf, undoOnce } from 'temporal-saga/service';
import type { Call, Undo } from 'temporal-saga/worker';

type Database = Kysely<unknown>;

export interface Entry {
  database: string;
  amount: number;
}

/** Connects to the URL's own database, or to another on the same server. */
export function connect(server: string, database?: string): Database {
  const url = new URL(server);
  if (database) url.pathname = database;
  // An idle connection that breaks is simply replaced.
  const pool = new pg.Pool({ connectionString: url.href }).on('error', () => {});
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}

export async function createTables(db: Database) {
  await createKeyTable(db);
  await sql`create table entries (payout text primary key, amount integer not null)`.execute(db);
}

const isPrepared = async (db: Database, name: string) =>
  (await sql`select from pg_prepared_xacts where gid = ${name}`.execute(db)).rows.length > 0;

// A prepared transaction holds its key's row, so a call that meets one must give up and be tried again.
const briefly = <Result>(db: Database, work: (trx: Transaction<unknown>) => Promise<Result>) =>
  db.transaction().execute(async (trx) => {
    await sql`set local lock_timeout = '1s'`.execute(trx);
    return work(trx);
  });

export function createActivities(databases: Record<string, Database>) {
  function named(database = '') {
    const db = databases[database];
    if (!db) throw new Refusal('no_database', `there is no database ${database}`);
    return db;
  }

  return {
    async prepare({ database, amount }: Entry, { key, sagaId }: Call) {
      const db = named(database);
      const prepared = { database, name: key };
      if (await isPrepared(db, key)) return prepared;
      const vote = await briefly(db, async (trx) => {
        let acted = false;
        const answer = await doOnce(trx, key, amount, async () => {
          if (amount <= 0) throw new Refusal('vote_no', `${database} takes no amount of ${amount}`);
          await sql`insert into entries values (${sagaId}, ${amount})`.execute(trx);
          acted = true;
          return prepared;
        });
        if (acted) await sql`prepare transaction ${sql.lit(key)}`.execute(trx);
        return answer;
      });
      return resultOf(vote);
    },

    async rollBack({ key, item }: Undo<Entry>) {
      const db = named(item);
      if (await isPrepared(db, key)) await sql`rollback prepared ${sql.lit(key)}`.execute(db);
      // Bars the key, so that a late prepare cannot take locks that nobody would release.
      await briefly(db, (trx) => undoOnce(trx, key, async () => {}));
    },

    async commitPrepared({ database, name }: { database: string; name: string }) {
      const db = named(database);
      if (await isPrepared(db, name)) await sql`commit prepared ${sql.lit(name)}`.execute(db);
    },
  };
}

export type Activities = ReturnType<typeof createActivities>;
