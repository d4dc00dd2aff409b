import { describe, expect, test } from 'vitest';
import { gate, until } from '../../support/until.js';
import { HELD, RELEASED, TAKEN } from '../support/books.js';
import { aCardOrder, onFake, THREE_D_SECURE, useStripeShop } from '../support/stripe-shop.js';

const shop = useStripeShop();
const outcome = async (id) => [(await shop.finishes(id)).status, await shop.money(id)];

async function placeAndWait() {
  const order = aCardOrder({ paymentMethod: THREE_D_SECURE });
  await shop.place(order);
  await shop.waitsFor(order.id, /pi_/);
  return { id: order.id, intent: (await shop.intents(order.id))[0] };
}

describe.concurrent('an event from Stripe', () => {
  test('is never believed, but makes the order ask Stripe', async () => {
    const { id, intent } = await placeAndWait();
    expect(await shop.sendEvent('payment_intent.succeeded', { ...intent, status: 'succeeded' })).toBe(200);
    expect(await shop.signals(id)).toEqual(['sagaDeliver']);
    const reads = shop.proxy.calls(id, 'read').length;
    await until(() => shop.proxy.calls(id, 'read').length > reads + 1);
    expect([(await shop.read(id)).status, await shop.books(id)]).toEqual(['pending', {}]);
  });

  test('may come before the reply to the confirm', async () => {
    const [order, answered] = [aCardOrder(), gate()];
    shop.proxy.on(order.id, 'confirm', async ({ forward }) => {
      const answer = await forward();
      answered.open(await shop.sendEvent('payment_intent.amount_capturable_updated', answer.body));
      return answer;
    });
    await shop.place(order);
    expect(await answered.opened).toBe(200);
    expect(await outcome(order.id)).toEqual(['confirmed', [TAKEN]]);
  });

  onFake('the buyer')('may come twice, out of order and after the end', async () => {
    const { id, intent } = await placeAndWait();
    shop.fake.account.succeed(intent.id);
    const events = [
      ['payment_intent.amount_capturable_updated', (await shop.intents(id))[0]],
      ['payment_intent.requires_action', intent],
      ['payment_intent.created', { ...intent, status: 'requires_confirmation' }],
    ];
    const sendAll = async () => {
      for (const [type, object] of events)
        expect(await Promise.all([shop.sendEvent(type, object), shop.sendEvent(type, object)])).toEqual([
          200, 200,
        ]);
    };
    await sendAll();
    await shop.finishes(id);
    await sendAll();
    expect(await outcome(id)).toEqual(['confirmed', [TAKEN]]);
    expect(await shop.books(id)).toEqual({ warehouse: 'do', delivery: 'do' });
  });

  test('that is stale does not undo an order whose money is held', async () => {
    const order = aCardOrder();
    const { intent, release } = await shop.placeUntilHeld(order);
    expect(
      await shop.sendEvent('payment_intent.payment_failed', { ...intent, status: 'requires_payment_method' }),
    ).toBe(200);
    expect(await shop.money(order.id)).toEqual([HELD]);
    release();
    expect(await outcome(order.id)).toEqual(['confirmed', [TAKEN]]);
  });

  test('that is forged is a 400, and reaches no order', async () => {
    const { id, intent } = await placeAndWait();
    const forgeries = [
      { secret: 'whsec_other' },
      { alter: (text) => text.replace('2500', '1') + ' ' },
      { timestamp: 1_000_000_000 },
    ];
    for (const forgery of forgeries)
      expect(await shop.sendEvent('payment_intent.succeeded', intent, forgery)).toBe(400);
    expect(
      (
        await shop.call('POST', '/stripe/webhook', {
          type: 'payment_intent.succeeded',
          data: { object: intent },
        })
      ).status,
    ).toBe(400);
    expect((await shop.call('POST', '/stripe/webhook')).status).toBe(400);
    expect(await shop.signals(id)).toEqual([]);
    await shop.act(id, 'cancel');
    expect(await outcome(id)).toEqual(['cancelled', [RELEASED]]);
  });

  test('about a foreign object is accepted, and reaches no order', async () => {
    const { id, intent } = await placeAndWait();
    for (const [type, object] of [
      ['customer.created', { id: 'cus_1', object: 'customer' }],
      ['payment_intent.succeeded', { ...intent, id: 'pi_foreign', metadata: {} }],
      ['payment_intent.succeeded', { ...intent, id: 'pi_foreign' }],
      ['payment_intent.succeeded', { ...intent, metadata: { saga_id: 'order-of-another-shop' } }],
      ['refund.failed', { id: 're_foreign', object: 'refund', status: 'failed', metadata: null }],
    ])
      expect(await shop.sendEvent(type, object)).toBe(200);
    expect(await shop.signals(id)).toEqual([]);
  });
});
