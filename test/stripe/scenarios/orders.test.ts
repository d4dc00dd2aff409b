import { describe, expect, test } from 'vitest';
import { modes, story, toVidin, withAllSteps } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { loseReply } from '../../support/wire.js';
import { HELD, REFUNDED, RELEASED, TAKEN, UNUSED } from '../support/books.js';
import { forgetsKey, held, stored500 } from '../support/faults.js';
import { aCardOrder, onFake, useStripeShop } from '../support/stripe-shop.js';

describe.each(modes)('an order that pays by Stripe, in %s mode', (SAGA_MODE) => {
  const shop = useStripeShop({ SAGA_MODE });
  const DELIVERED = { warehouse: 'do', delivery: 'do' };

  async function expectEnd(id, status, money, books) {
    const state = await shop.finishes(id);
    expect({ status: state.status, money: await shop.money(id), books: await shop.books(id) }).toEqual({
      status,
      money,
      books,
    });
    return state;
  }

  describe.concurrent('on a good network', () => {
    test('is held first, and captured after the other steps', async () => {
      const order = aCardOrder(withAllSteps);
      const { release } = await shop.placeUntilHeld(order);
      expect(await shop.money(order.id)).toEqual([HELD]);
      release();
      const state = await expectEnd(order.id, 'confirmed', [TAKEN], {
        ...DELIVERED,
        loyalty: 'do',
        mail: 'do',
      });
      expect(story(state)).toBe('✓ intent, ✓ authorize, ✓ reserve, ✓ points, ✓ book, ✓ capture, ✓ notify');
    });

    test('that is sold out has its hold released, with no capture and no refund', async () => {
      const order = aCardOrder({ items: [{ sku: 'headphones', quantity: 2 }] });
      await shop.place(order);
      const state = await expectEnd(order.id, 'cancelled', [RELEASED], {});
      expect(story(state)).toBe('✓ intent, ✓ authorize, ✗ reserve, ↩ authorize');
    });

    test.each([
      ['pm_card_visa_chargeDeclined', 'card_declined', /^generic_decline: /],
      ['pm_card_visa_chargeDeclinedInsufficientFunds', 'card_declined', /^insufficient_funds: /],
      ['pm_card_chargeDeclinedExpiredCard', 'expired_card', /expired/],
    ])("with %s keeps Stripe's code %s", async (paymentMethod, code, detail) => {
      const order = aCardOrder({ paymentMethod });
      await shop.place(order);
      const { reason } = await expectEnd(order.id, 'cancelled', [RELEASED], {});
      expect(reason).toEqual({ step: 'authorize', code, detail: expect.stringMatching(detail) });
    });

    test.each([
      [{ amount: 1 }, 'amount_too_small'],
      [{ paymentMethod: 'pm_unknown' }, 'resource_missing'],
    ])('with %o is refused at the first try', async (changes, code) => {
      const order = aCardOrder(changes);
      await shop.place(order);
      const { reason } = await expectEnd(order.id, 'cancelled', [], {});
      expect(reason).toMatchObject({ step: 'intent', code });
      expect(shop.proxy.calls(order.id, 'create')).toHaveLength(1);
    });

    test.each([
      ['JPY', 2500],
      ['ISK', 250_000],
    ])('of 2500 %s is %i to Stripe', async (currency, amount) => {
      const order = aCardOrder({ currency });
      await shop.place(order);
      await expectEnd(order.id, 'confirmed', [`succeeded ${amount}`], DELIVERED);
      expect(await shop.intents(order.id)).toMatchObject([{ currency: currency.toLowerCase() }]);
    });

    onFake('the clock')('is undone when its authorization has lapsed', async () => {
      const order = aCardOrder();
      const { intent, release } = await shop.placeUntilHeld(order);
      shop.fake.account.lapse(intent.id);
      release();
      const { reason } = await expectEnd(order.id, 'cancelled', [RELEASED], {
        warehouse: 'do undo',
        delivery: 'do undo',
      });
      expect(reason).toMatchObject({ step: 'capture', code: 'authorization_expired' });
    });
  });

  describe.concurrent('amid faults', () => {
    test('holds no money when its confirm lands after the cancel', async () => {
      const [order, confirms] = [aCardOrder(), held()];
      shop.proxy.on(order.id, 'confirm', confirms.rule);
      await shop.run(order);
      expect((await confirms.land()).map(({ status }) => status)).toContain(400);
      await expectEnd(order.id, 'cancelled', [RELEASED], {});
    });

    test('is confirmed when every reply of its capture is lost', async () => {
      const order = aCardOrder();
      shop.proxy.on(order.id, 'capture', loseReply);
      await shop.place(order);
      await expectEnd(order.id, 'confirmed', [TAKEN], DELIVERED);
    });

    test('calls a person, and undoes nothing, while Stripe stays silent after the capture', async () => {
      const order = aCardOrder();
      shop.proxy.on(
        order.id,
        'capture',
        (call) => (shop.proxy.on(order.id, 'read', loseReply), loseReply(call)),
      );
      await shop.place(order);
      expect((await shop.reaches(order.id, 'needs_attention')).open).toMatchObject([{ step: 'capture' }]);
      shop.proxy.heal(order.id, 'read');
      await shop.act(order.id, 'retry');
      await expectEnd(order.id, 'confirmed', [TAKEN], DELIVERED);
    });

    test('pays once when Stripe forgets each key between tries', async () => {
      const order = aCardOrder();
      for (const kind of ['create', 'confirm', 'capture']) shop.proxy.on(order.id, kind, forgetsKey);
      await shop.place(order);
      await expectEnd(order.id, 'confirmed', [UNUSED, TAKEN], DELIVERED);
    });

    test.each([
      ['create', [TAKEN, UNUSED]],
      ['confirm', [TAKEN]],
      ['capture', [TAKEN]],
    ])('pays once when a stored 500 of its %s takes effect after the end', async (kind, money) => {
      const [order, fault] = [aCardOrder(), stored500()];
      shop.proxy.on(order.id, kind, fault.rule);
      await shop.run(order);
      expect(await fault.land()).toHaveLength(1);
      await expectEnd(order.id, 'confirmed', money, DELIVERED);
    });

    test.each([
      ['create', [UNUSED]],
      ['confirm', [RELEASED]],
    ])('holds no money when each %s is a stored 500 that takes effect later', async (kind, money) => {
      const [order, fault] = [aCardOrder(), stored500(Infinity)];
      shop.proxy.on(order.id, kind, fault.rule);
      const { status } = await shop.run(order);
      await fault.land();
      expect([status, [...new Set(await shop.money(order.id))], await shop.books(order.id)]).toEqual([
        'cancelled',
        money,
        {},
      ]);
    });

    test('is confirmed when its capture, a stored 500, takes effect after a person was called', async () => {
      const [order, fault] = [aCardOrder(), stored500(Infinity)];
      shop.proxy.on(order.id, 'capture', fault.rule);
      await shop.place(order);
      await shop.reaches(order.id, 'needs_attention');
      await fault.land();
      await shop.act(order.id, 'retry');
      await expectEnd(order.id, 'confirmed', [TAKEN], DELIVERED);
    });

    test('is refunded once when Stripe forgets the key of the refund', async () => {
      const order = aCardOrder();
      shop.proxy.on(order.id, 'refund', forgetsKey);
      await shop.placeForRefund(order);
      await expectEnd(order.id, 'cancelled', [REFUNDED], { warehouse: 'do undo' });
    });

    test('is refunded once, with no person, when its refund is a stored 500 that takes effect later', async () => {
      const [order, fault] = [aCardOrder(), stored500()];
      shop.proxy.on(order.id, 'refund', fault.rule);
      await shop.placeForRefund(order);
      const { status } = await until(
        () => shop.read(order.id),
        (state) => state.finished || state.open.length > 0,
      );
      expect(status).toBe('cancelled');
      expect(await fault.land()).toMatchObject([{ body: { error: { code: 'charge_already_refunded' } } }]);
      await expectEnd(order.id, 'cancelled', [REFUNDED], { warehouse: 'do undo' });
    });

    test("keeps a decline's code when the reply to the cancel of its intent is lost", async () => {
      const order = aCardOrder({ paymentMethod: 'pm_card_visa_chargeDeclined' });
      shop.proxy.on(order.id, 'cancel', loseReply);
      await shop.place(order);
      const { reason } = await expectEnd(order.id, 'cancelled', [RELEASED], {});
      expect(reason.code).toBe('card_declined');
    });

    test.each([
      [429, 'rate_limit'],
      [429, 'lock_timeout'],
      [409, 'idempotency_key_in_use'],
    ])('takes a %i with %s for no refusal', async (status, code) => {
      const order = aCardOrder();
      const busy = { status, body: { error: { type: 'invalid_request_error', code, message: 'Try again' } } };
      for (const kind of ['create', 'confirm', 'capture'])
        shop.proxy.on(order.id, kind, ({ nth, forward }) => (nth === 1 ? busy : forward()));
      await shop.place(order);
      await expectEnd(order.id, 'confirmed', [TAKEN], DELIVERED);
    });

    test('releases its hold when every reply of the cancel is lost', async () => {
      const order = aCardOrder(toVidin);
      shop.proxy.on(order.id, 'cancel', loseReply);
      await shop.place(order);
      await expectEnd(order.id, 'cancelled', [RELEASED], { warehouse: 'do undo' });
    });
  });
});
