import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { expire, modes } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { RELEASED, TAKEN } from '../support/books.js';
import { aCardOrder, useStripeShop } from '../support/stripe-shop.js';

describe.each(modes)('an order whose id was paid for before, in %s mode', (SAGA_MODE) => {
  const shop = useStripeShop({ SAGA_MODE });

  /** The warehouse would notice the earlier order itself, so this one has only a payment and then fails. */
  async function placeAgain(prepare = (_id) => {}) {
    const order = aCardOrder({ items: [{ stocked: false, quantity: 1 }], delivery: 'none' });
    expect((await shop.run(order)).status).toBe('confirmed');
    const [earlier] = await shop.intents(order.id);
    await expire(shop.client, `order-${order.id}`);
    prepare(order.id);
    await shop.place({ ...order, items: [{ sku: 'headphones', quantity: 2 }] });
    return { id: order.id, earlier };
  }

  describe.concurrent('leaves that payment alone', () => {
    test('while Stripe knows its key, and calls a person', async () => {
      const { id } = await placeAgain();
      const { open } = await shop.reaches(id, 'needs_attention');
      expect(open).toMatchObject([{ step: 'intent', lastError: expect.stringMatching(/^key_conflict/) }]);
      await shop.act(id, 'resolve', { step: 'intent', outcome: 'refused', by: 'clerk', note: 'a repeat' });
      expect([(await shop.finishes(id)).status, await shop.money(id)]).toEqual(['cancelled', [TAKEN]]);
    });

    test('after Stripe has forgotten its key', async () => {
      const { id } = await placeAgain((id) =>
        shop.proxy.on(id, 'create', ({ forward, headers }) =>
          forward({ headers: { ...headers, 'idempotency-key': randomUUID() } }),
        ),
      );
      expect([(await shop.finishes(id)).status, await shop.money(id)]).toEqual([
        'cancelled',
        [TAKEN, RELEASED],
      ]);
      await until(
        () => shop.listed('cancelled'),
        (ids) => ids.includes(id),
      );
      const { checked, findings } = JSON.parse((await shop.saga(['reconcile', '--json'])).stdout);
      expect([checked > 0, findings.filter(({ orderId }) => orderId === id)]).toEqual([true, []]);
    });

    test('even if an operator gives it the earlier intent', async () => {
      const { id, earlier } = await placeAgain();
      await shop.reaches(id, 'needs_attention');
      await shop.act(id, 'resolve', {
        step: 'intent',
        outcome: 'done',
        result: { id: earlier.id },
        by: 'clerk',
        note: 'found it',
      });
      const stuckAt = (action) =>
        until(
          () => shop.read(id),
          ({ open }) => open[0]?.step === 'authorize' && open[0].action === action,
        );
      expect((await stuckAt('do')).open[0].lastError).toMatch(/^key_conflict/);
      await shop.act(id, 'resolve', { step: 'authorize', outcome: 'done', by: 'clerk', note: 'it is paid' });
      expect((await stuckAt('undo')).open[0].lastError).toMatch(/^key_conflict/);
      expect(await shop.money(id)).toEqual([TAKEN]);
    });
  });
});
