import { describe, expect, test } from 'vitest';
import { anOrder, modes, story, toVidin, withAllSteps } from '../support/shop.js';
import { useShop } from '../support/use-shop.js';
import { loseReply } from '../support/wire.js';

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
    const [finished, order, terminated] = [anOrder(toVidin), anOrder(), anOrder()];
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
    // Without a worker, too, a restart hides nothing, and a cancel of a terminated run stands.
    await shop.client.workflow.start('orderWorkflow', {
      workflowId: `order-${finished.id}`,
      taskQueue: 'orders',
      args: [finished],
    });
    expect((await shop.read(finished.id)).status).toBe('cancelled');
    await shop.place(terminated);
    await shop.handle(terminated.id).terminate();
    expect(await shop.act(terminated.id, 'cancel')).toMatchObject({
      status: 202,
      body: { status: 'compensating' },
    });
    // The setting changes with this order in flight.
    await shop.launch('worker', { SAGA_MODE: modes.find((mode) => mode !== SAGA_MODE) });
    expect((await shop.finishes(terminated.id)).status).toBe('cancelled');
    await shop.finishes(order.id);
    expect(await shop.books(order.id)).toEqual({
      payments: 'do undo',
      warehouse: 'do undo',
      delivery: 'do undo',
    });
  });
});
