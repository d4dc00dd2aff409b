import { describe, expect, test } from 'vitest';
import { anOrder, modes, reset, story, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure, LOST, loseReply } from '../support/wire.js';

const done = { payments: 'do', warehouse: 'do', loyalty: 'do', delivery: 'do', mail: 'do' };
const undone = { payments: 'do undo', warehouse: 'do undo', loyalty: 'do undo', delivery: 'do undo' };

describe.each(modes)('crashes in %s mode', (SAGA_MODE) => {
  const shop = useShop(
    { SAGA_MODE, STEP_TIMEOUT_MS: '3000', STEP_ATTEMPTS: '5' },
    { parts: ['api', 'worker'], durable: true },
  );

  test('the worker is killed at every step and every undo, before and after the effect', async () => {
    const points = [
      'charge',
      'reserve',
      'points',
      'book',
      'notify',
      'cancel',
      'revoke',
      'release',
      'refund',
    ].flatMap((call, index) =>
      ['before', 'after'].map((moment) => ({
        call,
        moment,
        isUndo: index > 4,
        order: anOrder(withAllSteps),
      })),
    );
    const reach = ({ call, moment, isUndo, order }) => {
      // A booking whose replies are all lost brings on all four undos.
      if (isUndo) shop.wire.on(order.id, 'book', loseReply);
      const arrived = new Promise<void>((resolve) =>
        shop.wire.on(order.id, call, async ({ forward }) => {
          if (moment === 'after') await forward();
          resolve();
          return new Promise(() => {});
        }),
      );
      return shop.place(order).then(() => arrived);
    };
    // The undos take longer to reach, and the steps must not run out of tries meanwhile.
    await Promise.all(points.filter(({ isUndo }) => isUndo).map(reach));
    await Promise.all(points.filter(({ isUndo }) => !isUndo).map(reach));
    await shop.programs.worker.stop('SIGKILL');
    for (const { call, order } of points) shop.wire.heal(order.id, call);
    await shop.launch('worker');

    for (const { call, moment, isUndo, order } of points) {
      await shop.finishes(order.id);
      expect(await shop.books(order.id), `${moment} ${call}`).toEqual(isUndo ? undone : done);
    }
  });

  test('with the worker killed after the last step, orders still read, and a cancel undoes what no history shows', async () => {
    const [finished, order] = [anOrder(toVidin), anOrder()];
    await shop.run(finished);
    const { reached, release } = shop.wire.pause(order.id, 'book', 'after');
    await shop.place(order);
    await reached;
    await shop.programs.worker.stop('SIGKILL');
    release();

    expect(story(await shop.read(finished.id))).toBe('✓ charge, ✓ reserve, ✗ book, ↩ reserve, ↩ charge');
    expect((await shop.read(order.id)).status).toBe('pending');
    expect((await shop.act(order.id, 'cancel')).status).toBe(503);
    await shop.handle(order.id).cancel();
    // The setting changes with this order in flight.
    await shop.launch('worker', { SAGA_MODE: modes.find((mode) => mode !== SAGA_MODE) });
    await shop.finishes(order.id);
    expect(await shop.books(order.id)).toEqual({
      payments: 'do undo',
      warehouse: 'do undo',
      delivery: 'do undo',
    });
  });
});

describe.each(modes)('the deadline in %s mode', (SAGA_MODE) => {
  const shop = useShop({ SAGA_MODE, ORDER_DEADLINE_MS: '4000', STEP_ATTEMPTS: '1000' });

  test('undoes a step that is still being retried, but not a confirmed order that is reset after it', async () => {
    const [confirmed, late] = [anOrder(), anOrder()];
    const before = await shop.run(confirmed);
    shop.wire.on(late.id, 'reserve', loseReply);
    expect(await shop.run(late)).toMatchObject({ status: 'cancelled', reason: { code: 'deadline' } });
    expect(await shop.books(late.id)).toEqual({ payments: 'do undo', warehouse: 'do undo' });

    await (await reset(shop.client, `order-${confirmed.id}`)).result();
    expect(await shop.read(confirmed.id)).toEqual({ ...before, status: 'confirmed' });
    expect(shop.wire.calls(confirmed.id, 'refund')).toEqual([]);
  });
});

describe('outages and overload', () => {
  const shop = useShop(
    { MAX_OPEN_ORDERS: '10', STEP_TIMEOUT_MS: '30000' },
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
    const exits = [shop.programs.api.stop(), shop.programs.worker.stop()];
    expect((await waiting).status).toBe(202);
    release();
    expect(await Promise.all(exits)).toEqual([0, 0]);

    await shop.launch('api');
    expect((await shop.read(order.id)).log[0]).toMatchObject({
      step: 'charge',
      outcome: 'done',
      attempts: 1,
    });
  });
});
