import { once } from 'node:events';
import express from 'express';
import { sql } from 'kysely';
import pMap from 'p-map';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { checkService, createKeyTable, doOnce, Refusal, undoOnce } from '../../src/saga/service/index.js';
import { openSqlite } from '../../src/services/database.js';
import { needs } from '../support/needs.js';
import { gate } from '../support/until.js';

const hasPostgres = needs('PostgreSQL', await findPostgres());

describe.each(['SQLite', ...(hasPostgres ? ['PostgreSQL'] : [])])('the kit on %s', (kind) => {
  let db, postgres;
  beforeAll(async () => {
    postgres = kind === 'PostgreSQL' ? await startPostgres() : undefined;
    db = (await postgres?.createDatabase('service')) ?? openSqlite(':memory:');
    await createKeyTable(db);
    await sql`create table effects (key text, change integer)`.execute(db);
  });
  afterAll(() => postgres?.stop());

  const write = async (trx, key, change) => (
    await sql`insert into effects values (${key}, ${change})`.execute(trx),
    { id: key }
  );
  const act = (key, body = {}, after = () => {}) =>
    db.transaction().execute((trx) => doOnce(trx, key, body, () => write(trx, key, 1).finally(after)));
  const undo = (key) => db.transaction().execute((trx) => undoOnce(trx, key, () => write(trx, key, -1)));
  const effects = async (key) =>
    (await sql`select change from effects where key = ${key}`.execute(db)).rows.map(({ change }) => change);

  test('a key acts once, whatever the order of its fields', async () => {
    const answers = await Promise.all([
      act('once', { a: 1, b: 2 }),
      act('once', { b: 2, a: 1 }),
      act('once', { a: 1, b: 2 }),
    ]);
    expect(answers).toEqual(Array(3).fill({ status: 201, body: { id: 'once' } }));
    expect((await act('once', { a: 2 })).body.code).toBe('key_conflict');
    expect(await effects('once')).toEqual([1]);
  });

  test('a refusal rolls its writes back and is remembered; a crash is not', async () => {
    const failWith = (error) => () => Promise.reject(error);
    await expect(act('no', {}, failWith(new Error('crash')))).rejects.toThrow('crash');
    const refusal = await act('no', {}, failWith(new Refusal('sold_out')));
    expect([refusal.status, await act('no'), (await undo('no')).body]).toEqual([
      422,
      refusal,
      { found: false },
    ]);
    expect(await effects('no')).toEqual([]);
  });

  test.each([{ sagaStartedAt: 'monday' }, {}])(
    'a saga cannot undo the effect of an earlier one: %j',
    async (first) => {
      const key = `earlier ${first.sagaStartedAt}`;
      const run = (work) => db.transaction().execute(work);
      const act = (caller) => run((trx) => doOnce(trx, key, {}, () => write(trx, key, 1), caller));
      const undo = (caller) => run((trx) => undoOnce(trx, key, () => write(trx, key, -1), caller));
      const second = { sagaStartedAt: 'friday' };
      expect(await act(first)).toEqual(await act(second));
      expect([(await undo(second)).body.code, await effects(key)]).toEqual(['key_conflict', [1]]);
      expect([(await undo(first)).body.found, await effects(key)]).toEqual([true, [1, -1]]);
    },
  );

  test('1,000 racing pairs of do and undo leave no effect standing', async () => {
    const race = async (key, n) =>
      n % 2 ? Promise.all([act(key), undo(key)]) : (await Promise.all([undo(key), act(key)])).reverse();
    const pairs = await pMap(
      Array.from({ length: 1000 }, (_, n) => `race-${n}`),
      race,
      { concurrency: 5 },
    );

    expect(new Set(pairs.map(([made, undone]) => `${made.status} ${undone.body.found}`))).toEqual(
      new Set(['201 true', '422 false']),
    );
    const standing =
      await sql`select key from effects where key like 'race-%' group by key having sum(change) <> 0`.execute(
        db,
      );
    expect(standing.rows).toEqual([]);
  });
});

describe('the conformance check', () => {
  /** A service that keeps the promises by hand, except for its `flaw`. */
  async function check(flaw?) {
    const [entries, bodies, barred] = [[], new Map(), new Set()];
    const has = (key, action) => entries.some((entry) => entry.key === key && entry.action === action);
    const undoArrived = new Map();
    let keys = 0;

    const app = express().use(express.json());
    app.get('/things', (_, response) =>
      flaw === 'no books' ? response.sendStatus(404) : response.json({ entries }),
    );
    app.post('/things', async ({ headers: { 'idempotency-key': key }, body }, response) => {
      if (barred.has(key) && !(flaw === 'repeats an undone answer' && has(key, 'do')))
        return response.status(422).json({ code: 'undone' });
      if (bodies.has(key) && bodies.get(key) !== JSON.stringify(body))
        return response.status(409).json({ code: 'key_conflict' });
      // The first key is the one used without a race.
      if (flaw === 'checks, then acts' && !bodies.has(key) && keys++ > 0)
        await undoArrived.set(key, gate()).get(key).opened;
      bodies.set(key, JSON.stringify(body));
      if (!has(key, 'do') || flaw === 'acts on each do')
        entries.push({ key, orderId: body.orderId, action: 'do' });
      response.status(201).json({ id: key });
    });
    app.post('/things/:key/undo', ({ params: { key }, body: { orderId } }, response) => {
      const found = has(key, 'do');
      if (found && (!has(key, 'undo') || flaw === 'acts on each undo'))
        entries.push({ key, orderId, action: 'undo' });
      if (found || flaw !== 'forgets an early undo') barred.add(key);
      undoArrived.get(key)?.open();
      response.json({ found });
    });
    const server = app.listen(0, '127.0.0.1');
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return checkService({
      url: `http://127.0.0.1:${server.address().port}/things`,
      undo: 'undo',
      body: { size: 1 },
    });
  }

  test('passes a service that keeps all four', async () => {
    expect(await check()).toEqual({ broken: [], booksChecked: true });
    expect(await check('no books')).toEqual({ broken: [], booksChecked: false });
  });

  test.each([
    ['acts on each do', 1],
    ['acts on each undo', 2],
    ['forgets an early undo', 3],
    ['repeats an undone answer', 4],
    ['checks, then acts', 4],
  ])('a service that %s breaks promise %i alone', async (flaw, promise) => {
    expect((await check(flaw)).broken.map((broken) => broken.promise)).toEqual([promise]);
  });
});
