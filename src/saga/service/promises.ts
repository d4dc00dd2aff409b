// The four promises, in SQL that SQLite and PostgreSQL both run.
import { createHash } from 'node:crypto';
import stringify from 'safe-stable-stringify';
import { sql, type Kysely, type Transaction } from 'kysely';
import { isRefusal } from '../model/errors.js';
import type { Call } from '../model/call.js';
import type { Answer } from './answer.js';

interface KeyRow {
  fingerprint: string | null;
  answer: string | null;
  undo_answer: string | null;
}

/** Whose call it is: a step's `Call`, or the value of the `Saga-Started-At` header. */
type Caller = Pick<Call, 'sagaStartedAt'>;

/** The caller is kept beside the answer, so that the table needs no further column. */
const storedAnswer = <Result>({ answer }: KeyRow) =>
  answer ? (JSON.parse(answer) as Answer<Result> & Caller) : undefined;

/** Makes the table in which a service remembers its keys. Its rows must outlive any late request. */
export async function createKeyTable<DB>(db: Kysely<DB>): Promise<void> {
  await sql`create table if not exists saga_keys
    (key text primary key, fingerprint text, answer text, undo_answer text)`.execute(db);
}

/**
 * Runs `effect` at most once for `key`, inside your transaction, and never after the key's undo.
 * If `effect` throws a `Refusal`, its writes are rolled back and the refusal is stored as the answer.
 */
export async function doOnce<DB, Result extends object>(
  trx: Transaction<DB>,
  key: string,
  request: unknown,
  effect: () => Promise<Result>,
  { sagaStartedAt }: Caller = {},
): Promise<Answer<Result>> {
  const row = await lock(trx, key);
  const fingerprint = createHash('sha256')
    .update(stringify(request) ?? '')
    .digest('base64');
  if (row.answer && row.fingerprint !== fingerprint && !row.undo_answer) {
    return { status: 409, body: { code: 'key_conflict', detail: 'this key was used with another body' } };
  }
  const known = storedAnswer<Result>(row);
  if (row.undo_answer && known?.status !== 422) {
    return { status: 422, body: { code: 'undone', detail: 'this key has been undone' } };
  }
  if (known) return { status: known.status, body: known.body };

  await sql`savepoint saga_effect`.execute(trx);
  let answer: Answer<Result>;
  try {
    answer = { status: 201, body: await effect() };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await sql`rollback to savepoint saga_effect`.execute(trx);
    answer = { status: 422, body: { code: error.code, detail: error.detail } };
  }
  await sql`update saga_keys set fingerprint = ${fingerprint}, answer = ${JSON.stringify({ ...answer, sagaStartedAt })}
    where key = ${key}`.execute(trx);
  return answer;
}

/**
 * Runs `revert` at most once, with the result of the key's effect, inside your transaction.
 * For a key that never took effect it answers `found: false`, and bars the key. For the effect of an
 * earlier saga with the same id it answers `key_conflict`, and changes nothing.
 */
export async function undoOnce<DB, Result>(
  trx: Transaction<DB>,
  key: string,
  revert: (result: Result) => Promise<object | void>,
  { sagaStartedAt }: Caller = {},
): Promise<Answer<{ found: boolean }>> {
  const row = await lock(trx, key);
  if (row.undo_answer) return JSON.parse(row.undo_answer) as Answer<{ found: boolean }>;
  const done = storedAnswer<Result>(row);
  if (done?.status === 201 && sagaStartedAt && sagaStartedAt !== done.sagaStartedAt) {
    return {
      status: 409,
      body: { code: 'key_conflict', detail: 'an earlier saga with this id made this effect' },
    };
  }
  const body =
    done?.status === 201 ? { ...(await revert(done.body as Result)), found: true } : { found: false };
  const answer = { status: 200, body };
  await sql`update saga_keys set undo_answer = ${JSON.stringify(answer)} where key = ${key}`.execute(trx);
  return answer;
}

/** The no-op update locks the row, new or not, so a do and its undo take turns. */
async function lock<DB>(trx: Transaction<DB>, key: string): Promise<KeyRow> {
  const { rows } = await sql<KeyRow>`insert into saga_keys (key) values (${key})
    on conflict (key) do update set answer = saga_keys.answer
    returning fingerprint, answer, undo_answer`.execute(trx);
  return rows[0]!;
}
