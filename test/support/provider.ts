import { sql } from 'kysely';
import { createKeyTable, doOnce, resultOf, undoOnce } from 'temporal-saga/service';
import { openSqlite } from '../../src/services/database.js';

/** A stand-in for any firm that keeps the four promises, on a database of its own. */
export async function openProvider() {
  const db = openSqlite(':memory:');
  await createKeyTable(db);
  await sql`create table books (saga text, action text)`.execute(db);
  const enter = (trx, saga, action) => sql`insert into books values (${saga}, ${action})`.execute(trx);

  return {
    /** `decide` throws a `Refusal` to say no. */
    async book({ key, sagaId }, request, decide = () => {}) {
      const effect = async (trx) => (decide(), await enter(trx, sagaId, 'do'), { id: key });
      return resultOf(await db.transaction().execute((trx) => doOnce(trx, key, request, () => effect(trx))));
    },
    async cancel({ key, sagaId }, terms = {}) {
      const revert = async (trx) => (await enter(trx, sagaId, 'undo'), terms);
      return resultOf(await db.transaction().execute((trx) => undoOnce(trx, key, () => revert(trx))));
    },
    /** The saga's entries, such as `do undo`. */
    async books(sagaId: string) {
      const { rows } = await sql`select action from books where saga = ${sagaId}`.execute(db);
      return rows.map(({ action }) => action).join(' ');
    },
  };
}
