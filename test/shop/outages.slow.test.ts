import { describe, expect, test } from 'vitest';
import { anOrder, modes, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure, LOST } from '../support/wire.js';

describe.each(modes)('outages and overload in %s mode', (SAGA_MODE) => {
  const shop = useShop(
    { SAGA_MODE, MAX_OPEN_ORDERS: '10', STEP_TIMEOUT_MS: '30000' },
    { parts: ['api', 'worker'], durable: true },
  );

  test('past its limit the API sheds load, a slow service starves no undo, and accepted orders finish', async () => {
    const refunded = anOrder(toVidin);
    shop.wire.on(refunded.id, 'refund', () => failure);
    await shop.place(refunded);
    await shop.reaches(refunded.id, 'needs_attention');

    const { release } = shop.wire.pause('*', 'book');
    const orders = Array.from({ length: 40 }, () => anOrder());
    const answers = await Promise.all(orders.map((order) => shop.place(order)));
    const accepted = orders.filter((_, index) => answers[index].status === 202);
    const shed = answers.filter(({ status }) => status !== 202);
    expect(accepted.length).toBeGreaterThan(5);
    expect(shed.length).toBeGreaterThan(20);
    expect(new Set(shed.map(({ status, headers }) => `${status} ${headers.get('retry-after')}`))).toEqual(
      new Set(['429 1']),
    );

    expect((await shop.place(accepted[0])).status).toBe(200);

    await until(() => accepted.slice(0, 6).some(({ id }) => shop.wire.calls(id, 'book').length > 0));
    shop.wire.heal(refunded.id, 'refund');
    await shop.act(refunded.id, 'retry');
    expect((await shop.finishes(refunded.id)).status).toBe('cancelled');
    release();
    for (const { id } of accepted) expect((await shop.finishes(id)).status).toBe('confirmed');
    await until(async () => (await shop.place(anOrder(), 30)).status === 201);
  });

  test('while Temporal is down the API answers 503, and API and worker recover by themselves', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'reserve', ({ nth }) =>
      nth === 1 ? { ...failure, headers: { 'retry-after': '3' } } : LOST,
    );
    await shop.place(order);
    await until(async () => (await shop.read(order.id)).log[1]?.error);
    await shop.temporal.stop();
    shop.wire.heal(order.id, 'reserve');

    const answers = await Promise.all([
      shop.place(anOrder()),
      shop.call('GET', '/orders'),
      shop.call('GET', '/readyz'),
      shop.act(order.id, 'hold'),
    ]);
    expect(answers.map(({ status, headers }) => [status, headers.get('retry-after')])).toEqual(
      Array(4).fill([503, '2']),
    );
    expect((await shop.call('GET', '/healthz')).status).toBe(200);

    await shop.restartTemporal();
    expect((await shop.finishes(order.id)).status).toBe('confirmed');
  });

  test('SIGTERM drains the API and the worker', async () => {
    const order = anOrder();
    const { reached, release } = shop.wire.pause(order.id, 'charge');
    const waiting = shop.place(order, 60);
    await reached;
    // In express mode, the local try has given way to a regular one by then.
    const attempts = { standard: 1, express: 2 }[SAGA_MODE];
    await until(() => shop.wire.calls(order.id, 'charge').length === attempts);
    const exits = [shop.programs.api.stop(), shop.programs.worker.stop()];
    expect((await waiting).status).toBe(202);
    release();
    expect(await Promise.all(exits)).toEqual([0, 0]);

    await shop.launch('api');
    expect((await shop.read(order.id)).log[0]).toMatchObject({
      step: 'charge',
      outcome: 'done',
      attempts,
    });
  });
});
