// The four promises, in SQL that SQLite and PostgreSQL both run.
import { createHash } from 'node:crypto';
import stringify from 'safe-stable-stringify';
import { isRefusal } from '../model/errors.js';
import type { Call } from '../model/call.js';
import type { Answer } from './answer.js';
import { mayBePruned } from './prune.js';
import { rowOf, run, type Transaction } from './query.js';

interface KeyRow {
  fingerprint: string | null;
  answer: string | null;
  undone: string | null;
}

/** Whose call it is: a step's `Call`, or the value of the `Saga-Started-At` header. */
type Caller = Pick<Call, 'sagaStartedAt'>;

/** The caller is kept beside the answer, so that the table needs no further column. */
const storedAnswer = <Result>({ answer }: KeyRow) =>
  answer ? (JSON.parse(answer) as Answer<Result> & Caller) : undefined;

const conflict = (detail: string) => ({ status: 409, body: { code: 'key_conflict', detail } });

/** Acting on a pruned key could repeat its effect, and `found: false` could leave it standing. */
const PRUNED = 'this saga is older than the keys that are kept';

/**
 * Runs `effect` at most once for `key`, inside your transaction, and never after the key's undo.
 * If `effect` throws a `Refusal`, its writes are rolled back and the refusal is stored as the answer.
 */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- Callers may name their Kysely schema.
export async function doOnce<_Schema, Result extends object>(
  trx: Transaction,
  key: string,
  request: unknown,
  effect: () => Promise<Result>,
  { sagaStartedAt }: Caller = {},
): Promise<Answer<Result>> {
  const row = await lock(trx, key);
  const fingerprint = createHash('sha256')
    .update(stringify(request) ?? '')
    .digest('base64');
  if (row.answer && row.fingerprint !== fingerprint && !row.undone) {
    return conflict('this key was used with another body');
  }
  const known = storedAnswer<Result>(row);
  if (row.undone && known?.status !== 422) {
    return { status: 422, body: { code: 'undone', detail: 'this key has been undone' } };
  }
  if (known) return { status: known.status, body: known.body };
  if (await mayBePruned(trx, sagaStartedAt)) return conflict(PRUNED);

  await run(trx, 'savepoint saga_effect');
  let answer: Answer<Result>;
  try {
    answer = { status: 201, body: await effect() };
  } catch (error) {
    if (!isRefusal(error)) throw error;
    await run(trx, 'rollback to savepoint saga_effect');
    answer = { status: 422, body: { code: error.code, detail: error.detail } };
  }
  const stored = JSON.stringify({ ...answer, sagaStartedAt });
  await run(
    trx,
    'update saga_keys set fingerprint = $1, answer = $2 where key = $3',
    fingerprint,
    stored,
    key,
  );
  // If the caller began no transaction, SQLite began one at the savepoint, which nobody else would commit.
  await run(trx, 'release savepoint saga_effect');
  return answer;
}

/**
 * Runs `revert` at most once, with the result of the key's effect, inside your transaction.
 * For a key that never took effect it answers `found: false`, and bars the key. For the effect of an
 * earlier saga with the same id it answers `key_conflict`, and changes nothing.
 */
// eslint-disable-next-line @typescript-eslint/no-unused-vars -- Callers may name their Kysely schema.
export async function undoOnce<_Schema, Result>(
  trx: Transaction,
  key: string,
  revert: (result: Result) => Promise<object | void>,
  { sagaStartedAt }: Caller = {},
): Promise<Answer<{ found: boolean }>> {
  const row = await lock(trx, key);
  if (row.undone) return JSON.parse(row.undone) as Answer<{ found: boolean }>;
  const done = storedAnswer<Result>(row);
  if (done?.status === 201 && sagaStartedAt && sagaStartedAt !== done.sagaStartedAt) {
    return conflict('an earlier saga with this id made this effect');
  }
  if (!done && (await mayBePruned(trx, sagaStartedAt))) return conflict(PRUNED);
  const body =
    done?.status === 201 ? { ...(await revert(done.body as Result)), found: true } : { found: false };
  const answer = { status: 200, body };
  await run(trx, 'update saga_keys set undo_answer = $1 where key = $2', JSON.stringify(answer), key);
  return answer;
}

/** Renewing the key's age locks its row, new or not, so a do and its undo take turns. */
const lock = (trx: Transaction, key: string) =>
  rowOf<KeyRow>(
    trx,
    `insert into saga_keys (key, used) values ($1, $2)
      on conflict (key) do update set used = excluded.used
      returning fingerprint, answer, undo_answer as undone`,
    key,
    new Date().toISOString(),
  );
