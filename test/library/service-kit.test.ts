import { once } from 'node:events';
import { join } from 'node:path';
import express from 'express';
import { CamelCasePlugin, CompiledQuery } from 'kysely';
import Database from 'libsql';
import pLimit from 'p-limit';
import pMap from 'p-map';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { findPostgres, startPostgres } from '../support/postgres.js';
import {
  checkService,
  createKeyTable,
  doOnce,
  pruneKeys,
  Refusal,
  undoOnce,
  withQuestionMarks,
} from '../../src/saga/service/index.js';
import { openSqlite } from '../../src/services/database.js';
import { needs } from '../support/needs.js';
import { scratchFolder } from '../support/shop.js';
import { gate, until } from '../support/until.js';

const hasPostgres = needs('PostgreSQL', await findPostgres());
const folder = await scratchFolder(afterAll);
const pools = [];
let postgres;
beforeAll(async () => void (postgres = hasPostgres ? await startPostgres() : undefined));
afterAll(() => Promise.all(pools.map((pool) => pool.end())).then(() => postgres?.stop()));

// As version 0.1.0 made it.
const OLD_TABLE =
  'create table saga_keys (key text primary key, fingerprint text, answer text, undo_answer text)';
// The fingerprint of `{}`.
const OLD_ROW = `insert into saga_keys (key, fingerprint, answer)
  values ('old', 'RBNvo1WzZ4oRRq0W9+hknpT7T8If536DEMBg9hyq/4o=', '{"status":201,"body":{"id":"first"}}')`;
const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();

async function inTransaction(query, work) {
  await query('begin', []);
  try {
    const result = await work(query);
    await query('commit', []);
    return result;
  } catch (error) {
    await query('rollback', []);
    throw error;
  }
}

// A plugin that renames columns must not hide any from the kit.
function throughKysely(plain) {
  const db = plain.withPlugin(new CamelCasePlugin());
  return { db, transaction: (work) => db.transaction().execute(work) };
}

/** Each opens a new database, and gives what the kit takes outside a transaction and inside one. */
const drivers = {
  async libsql() {
    const [sqlite, inTurn] = [new Database(':memory:'), pLimit(1)];
    const db = withQuestionMarks((text, values) => {
      const statement = sqlite.prepare(text);
      return statement.reader ? statement.all(values) : statement.run(values);
    });
    return { db, transaction: (work) => inTurn(() => inTransaction(db, work)) };
  },
  'Kysely on SQLite': async () => throughKysely(openSqlite(':memory:')),
  ...(hasPostgres && {
    async pg() {
      const database = `pg_${pools.length}`;
      await postgres.createDatabase(database);
      const pool = new pg.Pool({ host: '127.0.0.1', port: postgres.port, user: 'saga', database });
      pools.push(pool.on('error', () => {}));
      return {
        db: (text, values) => pool.query(text, values),
        async transaction(work) {
          const client = await pool.connect();
          return inTransaction((text, values) => client.query(text, values), work).finally(() =>
            client.release(),
          );
        },
      };
    },
    'Kysely on PostgreSQL': async () => throughKysely(await postgres.createDatabase(`kysely_${Date.now()}`)),
  }),
};

async function rows(db, text) {
  const result = await (typeof db === 'function' ? db(text, []) : db.executeQuery(CompiledQuery.raw(text)));
  return result.rows ?? result;
}

/** A service whose effect writes +1 and whose undo writes -1. `before` is run ahead of `createKeyTable`. */
async function openService(driver, before = []) {
  const { db, transaction } = await drivers[driver]();
  for (const text of [...before, 'create table effects (key text, change integer)']) await rows(db, text);
  await createKeyTable(db);
  const write = async (trx, key, change) => (
    await rows(trx, `insert into effects values ('${key}', ${change})`),
    { id: key }
  );
  return {
    db,
    transaction,
    act: (key, { body = {}, after = () => {}, ...caller } = {}) =>
      transaction((trx) => doOnce(trx, key, body, () => write(trx, key, 1).finally(after), caller)),
    undo: (key, caller?) => transaction((trx) => undoOnce(trx, key, () => write(trx, key, -1), caller)),
    effects: async (key) =>
      (await rows(db, `select change from effects where key = '${key}'`)).map(({ change }) => change),
    keys: async () => (await rows(db, 'select key from saga_keys order by key')).map(({ key }) => key),
    /** Makes the keys that have an age this old. */
    age: (days) => rows(db, `update saga_keys set used = '${daysAgo(days)}' where used is not null`),
    prune: () => pruneKeys(db, { olderThanDays: 30 }),
  };
}

describe.each(Object.keys(drivers))('the kit through %s', (driver) => {
  let db, act, undo, effects;
  beforeAll(async () => void ({ db, act, undo, effects } = await openService(driver)));

  test('a key acts once, whatever the order of its fields', async () => {
    const bodies = [
      { a: 1, b: '$1 ?' },
      { b: '$1 ?', a: 1 },
      { a: 1, b: '$1 ?' },
    ];
    const answers = await Promise.all(bodies.map((body) => act('once', { body })));
    expect(answers).toEqual(Array(3).fill({ status: 201, body: { id: 'once' } }));
    expect((await act('once', { body: { a: 2 } })).body.code).toBe('key_conflict');
    expect(await effects('once')).toEqual([1]);
  });

  test('an undo acts once, and bars its key', async () => {
    await act('undone');
    const answers = await Promise.all([undo('undone'), undo('undone')]);
    expect(answers).toEqual(Array(2).fill({ status: 200, body: { id: 'undone', found: true } }));
    expect([(await act('undone')).body.code, await effects('undone')]).toEqual(['undone', [1, -1]]);
  });

  test('a refusal rolls its writes back and is remembered; a crash is not', async () => {
    const failWith = (error) => ({ after: () => Promise.reject(error) });
    await expect(act('no', failWith(new Error('crash')))).rejects.toThrow('crash');
    const refusal = await act('no', failWith(new Refusal('sold_out')));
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
      const second = { sagaStartedAt: 'friday' };
      expect(await act(key, first)).toEqual(await act(key, second));
      expect([(await undo(key, second)).body.code, await effects(key)]).toEqual(['key_conflict', [1]]);
      expect([(await undo(key, first)).body.found, await effects(key)]).toEqual([true, [1, -1]]);
    },
  );

  test('500 racing pairs of do and undo leave no effect standing', async () => {
    const race = async (key, n) =>
      n % 2 ? Promise.all([act(key), undo(key)]) : (await Promise.all([undo(key), act(key)])).reverse();
    const pairs = await pMap(
      Array.from({ length: 500 }, (_, n) => `race-${n}`),
      race,
      { concurrency: 5 },
    );

    expect(new Set(pairs.map(([made, undone]) => `${made.status} ${undone.body.found}`))).toEqual(
      new Set(['201 true', '422 false']),
    );
    expect(
      await rows(db, "select key from effects where key like 'race-%' group by key having sum(change) <> 0"),
    ).toEqual([]);
  });

  test('pruning goes by the last use, and a saga that may have lost a key gets a conflict', async () => {
    const { act, undo, effects, keys, age, prune } = await openService(driver);
    const [old, young] = [{ sagaStartedAt: daysAgo(32) }, { sagaStartedAt: daysAgo(29) }];
    for (const key of ['idle', 'repeated', 'undone']) await act(key, old);
    await undo('tombstone', old);
    await age(29);
    expect([await prune(), (await act('late', old)).status]).toEqual([0, 201]);

    await age(31);
    await Promise.all([act('repeated', old), undo('undone', old), undo('barred', old)]);
    expect([await prune(), await keys()]).toEqual([3, ['barred', 'repeated', 'undone']]);

    const answers = [await undo('idle', old), await act('idle', old), await act('tombstone', old)];
    expect(answers.map(({ body }) => body.code)).toEqual(Array(3).fill('key_conflict'));
    expect([await effects('idle'), await effects('tombstone')]).toEqual([[1], []]);
    expect((await undo('repeated', old)).body.found).toBe(true);
    expect((await act('new', young)).status).toBe(201);
    expect((await undo('late')).body).toEqual({ found: false });
  });

  test("an earlier version's keys keep their answers, and age from the first pruning", async () => {
    const { db, act, effects, keys, age, prune } = await openService(driver, [OLD_TABLE, OLD_ROW]);
    // As a process that has not been upgraded yet writes it.
    await rows(db, "insert into saga_keys (key) values ('undated')");
    expect([await act('old'), await effects('old')]).toEqual([{ status: 201, body: { id: 'first' } }, []]);
    await age(31);
    expect([await prune(), await prune(), await keys()]).toEqual([1, 0, ['undated']]);
    await age(31);
    expect([await prune(), await keys()]).toEqual([1, []]);
  });
});

test('no statement of a pruning changes more than 1,000 rows', async () => {
  const { db, keys } = await openService('libsql');
  await rows(
    db,
    `with recursive numbers (n) as (select 0 union all select n + 1 from numbers where n < 4999)
      insert into saga_keys (key, used) select 'key-' || n, iif(n % 10, '${daysAgo(31)}', null) from numbers`,
  );
  const changes = [];
  const watched = async (text, values) => {
    const result = await db(text, values);
    changes.push(result.changes ?? 0);
    return result;
  };
  expect([await pruneKeys(watched, { olderThanDays: 30 }), (await keys()).length]).toEqual([4500, 500]);
  expect(Math.max(...changes)).toSatisfy((most) => most > 0 && most <= 1000);
});

test.runIf(hasPostgres)('a key whose undo is under way outlasts a pruning', async () => {
  const { db, transaction, act, keys, age, prune } = await openService('pg');
  await act('busy');
  await age(31);
  const [locked, finish] = [gate(), gate()];
  const undoing = transaction((trx) => undoOnce(trx, 'busy', () => (locked.open(), finish.opened)));
  await locked.opened;
  const pruning = prune();
  await until(async () => (await rows(db, 'select 1 from pg_locks where not granted')).length > 0);
  finish.open();
  await Promise.all([undoing, pruning]);
  expect(await keys()).toEqual(['busy']);
});

describe.each([
  ['no table', []],
  ["an earlier version's table", [OLD_TABLE, OLD_ROW]],
])('services that start at once on %s', (name, before) => {
  const whole = before.length > 0 ? [{ key: 'old', used: null }] : [];

  test.runIf(hasPostgres)('all open PostgreSQL', async () => {
    const { db } = await drivers.pg();
    for (const text of before) await rows(db, text);
    // With their connections open, they really are at once.
    await Promise.all(Array.from({ length: 8 }, () => rows(db, 'select 1')));
    await Promise.all(Array.from({ length: 8 }, () => createKeyTable(db)));
    expect(await rows(db, 'select key, used from saga_keys')).toEqual(whole);
  });

  test('all open SQLite', async () => {
    const connections = Array.from({ length: 3 }, () => openSqlite(join(folder, `${name}.db`)));
    onTestFinished(() => Promise.all(connections.map((db) => db.destroy())));
    for (const text of before) await rows(connections[0], text);
    await Promise.all(connections.map((db) => createKeyTable(db)));
    expect(await rows(connections[0], 'select key, used from saga_keys')).toEqual(whole);
  });
});

test('a table that cannot be brought up to date is an error', async () => {
  const { db } = await drivers.libsql();
  await rows(db, OLD_TABLE);
  const notOwner = (text, values) =>
    text.startsWith('alter') ? Promise.reject(new Error('denied')) : db(text, values);
  await expect(createKeyTable(notOwner)).rejects.toThrow('denied');
});

test.each([0, -1, 0.5, NaN, Infinity, 30 * 86_400_000, undefined])(
  '%s is no age to prune by',
  (olderThanDays) => expect(pruneKeys(() => [], { olderThanDays })).rejects.toThrow('olderThanDays must be'),
);

test.each([
  ['a client in place of a function', { query() {} }, 'needs a query function'],
  ['a function that returns nothing', () => {}, 'must return its rows'],
  ['a function that returns rows as arrays', () => [[null, null, null]], 'must return its rows'],
])('%s is refused before any effect', (_, query, complaint) =>
  expect(doOnce(query, 'key', {}, () => expect.unreachable())).rejects.toThrow(complaint),
);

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
