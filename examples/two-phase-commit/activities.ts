import { sql, type Kysely } from 'kysely';
import { createKeyTable, doOnce, Refusal, resultOf, undoOnce } from 'temporal-saga/service';
import type { Call, Undo } from 'temporal-saga/worker';

export interface Entry {
  database: string;
  amount: number;
}

export async function createTables(db: Kysely<unknown>) {
  await createKeyTable(db);
  await sql`create table entries (payout text primary key, amount integer not null)`.execute(db);
}

export function createActivities(databases: Record<string, Kysely<unknown>>) {
  const isPrepared = async (db, name) =>
    (await sql`select from pg_prepared_xacts where gid = ${name}`.execute(db)).rows.length > 0;

  // A prepared transaction holds its key's row, so a call that meets one must give up and be tried again.
  const briefly = (db, work) =>
    db
      .transaction()
      .execute(async (trx) => (await sql`set local lock_timeout = '1s'`.execute(trx), work(trx)));

  return {
    async prepare({ database, amount }: Entry, { key, sagaId }: Call) {
      const prepared = { database, name: key };
      if (await isPrepared(databases[database], key)) return prepared;
      const vote = await briefly(databases[database], async (trx) => {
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
      return resultOf<typeof prepared>(vote);
    },

    async rollBack({ key, item }: Undo<Entry>) {
      const db = databases[item];
      if (await isPrepared(db, key)) await sql`rollback prepared ${sql.lit(key)}`.execute(db);
      // Bars the key, so that a late prepare cannot take locks that nobody would release.
      await briefly(db, (trx) => undoOnce(trx, key, async () => {}));
    },

    async commitPrepared({ database, name }: { database: string; name: string }) {
      if (await isPrepared(databases[database], name))
        await sql`commit prepared ${sql.lit(name)}`.execute(databases[database]);
    },
  };
}

export type Activities = ReturnType<typeof createActivities>;
