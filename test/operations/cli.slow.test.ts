import { join } from 'node:path';
import Database from 'libsql';
import { describe, expect, test } from 'vitest';
import { serviceNames } from '../../src/shop/endpoints.js';
import { anOrder, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';

const shop = useShop();
const json = async (...args) => JSON.parse((await shop.saga([...args, '--json'])).stdout);

describe('reconcile', () => {
  const plant = (service, sql, ...values) =>
    new Database(join(shop.env.DATA_DIR, `${service}.db`)).prepare(sql).run(values);
  const copy =
    'insert into entries (key, order_id, action, at, data) select key, ?, action, at, data from entries where order_id = ?';

  test('finds nothing in clean books, and skips an order in flight', async () => {
    await Promise.all([
      ...['a', 'b', 'c'].map((id) => shop.run(anOrder({ id, ...withAllSteps }))),
      shop.run(anOrder({ id: 'undone', ...toVidin })),
    ]);
    const { reached, release } = shop.wire.pause('busy', 'book');
    await shop.place(anOrder({ id: 'busy' }));
    await reached;
    await until(async () => (await shop.listed()).length === 5);

    const { exitCode, stdout, stderr } = await shop.saga(['reconcile']);
    release();
    expect([exitCode, stdout]).toEqual([
      0,
      'Differences: 0. Orders compared: 4. Not finished, so skipped: 1.',
    ]);
    expect(stderr).toContain('Read all 5 sagas');
  });

  test('names each kind of difference, and a service that lists no books', async () => {
    plant('payments', copy, 'stranger', 'a');
    plant('payments', copy, 'a', 'a');
    plant('warehouse', `delete from entries where order_id = ? and action = 'undo'`, 'undone');
    plant('delivery', 'delete from entries where order_id = ?', 'b');
    shop.wire.on('*', 'list mail', () => ({ status: 405, body: {} }));

    const { exitCode, stdout } = await shop.saga(['reconcile', '--json']);
    const { findings, unchecked } = JSON.parse(stdout);
    expect([exitCode, unchecked]).toEqual([1, ['mail']]);
    expect(findings.map(({ kind, service, orderId }) => `${kind} ${service} ${orderId}`).sort()).toEqual([
      'double payments a',
      'missing delivery b',
      'no_saga payments stranger',
      'standing warehouse undone',
    ]);
  });

  test('fails, instead of passing, when a service is down', async () => {
    shop.wire.on('*', 'list loyalty', () => failure);
    expect(await shop.saga(['reconcile'])).toMatchObject({
      exitCode: 3,
      stderr: expect.stringContaining('the books of loyalty'),
    });
  });
});

describe.concurrent('the command line', () => {
  test.each(serviceNames)('check passes the bundled %s', async (service) => {
    const { exitCode, stdout } = await shop.saga(['check', service]);
    expect([exitCode, stdout]).toEqual([0, `${shop.bundled.services[service].url} keeps its promises.`]);
  });

  test('place, show and list', async () => {
    const order = anOrder(toVidin);
    const [confirmed, cancelled] = await Promise.all(
      [anOrder(), order].map((input) => shop.saga(['place'], JSON.stringify(input))),
    );
    expect([confirmed.exitCode, cancelled.exitCode]).toEqual([0, 4]);
    expect(cancelled.stdout).toMatch(
      /Reason: book, no_courier[^]*✗ book +do +refused[^]*↩ charge +undo +done/,
    );
    expect(await json('show', order.id)).toEqual(await shop.read(order.id));
    expect((await shop.saga(['list', '--status', 'cancelled'])).stdout).toMatch(
      new RegExp(`${order.id} +cancelled`),
    );
  });

  test('cancel and watch', async () => {
    const order = anOrder();
    const { reached, release } = shop.wire.pause(order.id, 'charge');
    expect((await shop.saga(['place', '--wait', '0'], JSON.stringify(order))).exitCode).toBe(6);
    await reached;
    const watching = shop.saga(['watch', order.id]);
    expect((await json('cancel', order.id)).status).toBe('compensating');
    release();
    expect(await watching).toMatchObject({ exitCode: 4, stdout: expect.stringContaining('↩ charge') });
  });

  test('hold, replay, retry --all and resolve', async () => {
    const [held, stuck] = [anOrder(toVidin), anOrder(toVidin)];
    for (const order of [held, stuck]) {
      shop.wire.on(order.id, 'refund', () => ({
        status: 422,
        body: { code: 'closed', detail: '\u001b[2J' },
      }));
      await shop.place(order);
    }
    await until(async () => (await shop.listed('needs_attention')).length === 2);
    const { stdout } = await shop.saga(['hold', held.id]);
    expect(stdout).toContain('needs_attention (held)');
    expect(stdout).not.toContain('\u001b');
    expect(await json('replay')).toEqual({ replayed: expect.toSatisfy((count) => count >= 2), failures: [] });

    shop.wire.heal(stuck.id, 'refund');
    const { orders } = await json('retry', '--all');
    expect(Object.fromEntries(orders.map(({ id, result }) => [id, result]))).toEqual({
      [held.id]: 'left on hold',
      [stuck.id]: 'retried',
    });
    await shop.finishes(stuck.id);
    expect(
      (await json('resolve', held.id, '--step', 'charge', '--by', 'clerk', '--note', 'paid in cash')).status,
    ).toBe('cancelled');
  });

  test.each([
    [0, ['--help']],
    [1, ['show', 'nobody']],
    [2, ['retry']],
    [2, ['list', '--status', 'lost']],
    [3, ['place', 'no-such-file.json']],
  ])('exits with %i on %j', async (code, args) => expect((await shop.saga(args)).exitCode).toBe(code));
});
