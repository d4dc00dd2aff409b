import { describe, expect, test } from 'vitest';
import { anOrder, modes, story } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { RELEASED, TAKEN } from '../support/books.js';
import { aCardOrder, useStripeShop } from '../support/stripe-shop.js';

describe.each(modes)('a shop that is given a Stripe key, in %s mode', (SAGA_MODE) => {
  const shop = useStripeShop({ SAGA_MODE }, { hasKey: false });
  const startByHand = (order) =>
    shop.client.workflow.start('orderWorkflow', {
      taskQueue: 'orders',
      workflowId: `order-${order.id}`,
      args: [order],
    });
  const outcome = async (id) => [
    (await shop.finishes(id)).status,
    await shop.money(id),
    (await shop.books(id)).payments,
  ];

  async function startAndStall(start, order) {
    shop.wire.on(order.id, 'reserve', () => ({ status: 202, headers: { 'retry-after': '1' }, body: {} }));
    await start(order);
    await until(
      () => shop.read(order.id),
      ({ waiting }) => waiting?.length > 0,
    );
    return order.id;
  }

  async function terminateAndRetry(id) {
    await shop.handle(id).terminate();
    expect((await shop.act(id, 'retry')).status).toBeLessThan(300);
  }

  async function restart(settings) {
    await shop.programs.start.stop();
    await shop.launch('start', settings);
  }

  test('finishes the orders in flight on the payments service', async () => {
    const stallTwo = () =>
      Promise.all([shop.place, startByHand].map((start) => startAndStall(start, anOrder())));
    const [goingOn, terminated] = await Promise.all([stallTwo(), stallTwo()]);
    await restart(shop.stripeSettings);

    for (const id of goingOn) shop.wire.heal(id, 'reserve');
    for (const id of terminated) await terminateAndRetry(id);
    for (const id of goingOn) expect(await outcome(id)).toEqual(['confirmed', [], 'do']);
    for (const id of terminated) expect(await outcome(id)).toEqual(['cancelled', [], 'do undo']);
  });

  test.each([
    ['the API', (order) => shop.place(order)],
    ["Temporal's own client", startByHand],
  ])('takes a new order from %s to Stripe, and keeps it there after a terminate', async (_, start) => {
    const order = aCardOrder();
    await start(order);
    expect(await outcome(order.id)).toEqual(['confirmed', [TAKEN], undefined]);
    expect(story(await shop.read(order.id))).toMatch(/^✓ intent/);

    const id = await startAndStall(start, aCardOrder());
    await terminateAndRetry(id);
    expect(await outcome(id)).toEqual(['cancelled', [RELEASED], undefined]);
  });

  test('calls a person for an order on Stripe while the key is missing', async () => {
    const id = await startAndStall(shop.place, aCardOrder());
    await restart({});
    shop.wire.heal(id, 'reserve');
    expect((await shop.reaches(id, 'needs_attention')).open[0].lastError).toMatch(
      'STRIPE_SECRET_KEY is not set',
    );
    await restart(shop.stripeSettings);
    await shop.act(id, 'retry');
    expect(await outcome(id)).toEqual(['confirmed', [TAKEN], undefined]);
  });
});
