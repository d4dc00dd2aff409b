import { describe, expect, test } from 'vitest';
import { modes, story } from '../../support/shop.js';
import { SEPA } from '../fake/methods.js';
import { REFUNDED, RELEASED, TAKEN } from '../support/books.js';
import { aCardOrder, onFake, THREE_D_SECURE, useStripeShop } from '../support/stripe-shop.js';

describe.each(modes)('a payment that takes time, in %s mode', (SAGA_MODE) => {
  const shop = useStripeShop({ SAGA_MODE });
  const DELIVERED = { warehouse: 'do', delivery: 'do' };
  const outcome = async (id) => [
    (await shop.finishes(id)).status,
    await shop.money(id),
    await shop.books(id),
  ];

  async function placeAndWait(paymentMethod) {
    const order = aCardOrder({ paymentMethod });
    await shop.place(order);
    const waiting = await shop.waitsFor(order.id, /pi_/);
    return { id: order.id, waiting, intentId: waiting.result.id };
  }

  describe.concurrent('each', () => {
    test('3-D Secure names its intent in waiting, and a cancel ends it', async () => {
      const { id, waiting } = await placeAndWait(THREE_D_SECURE);
      const [intent] = await shop.intents(id);
      expect(waiting).toMatchObject({ step: 'authorize', action: 'do', kind: 'pending' });
      expect(waiting.result).toEqual({ id: intent.id, status: 'requires_action' });
      await shop.act(id, 'cancel');
      expect(await outcome(id)).toEqual(['cancelled', [RELEASED], {}]);
    });

    onFake('the buyer')('3-D Secure ends by polling alone', async () => {
      const { id, intentId } = await placeAndWait(THREE_D_SECURE);
      shop.fake.account.succeed(intentId);
      expect(await outcome(id)).toEqual(['confirmed', [TAKEN], DELIVERED]);
      expect(await shop.signals(id)).toEqual([]);
    });

    onFake('the buyer')('3-D Secure that fails is a refusal', async () => {
      const { id, intentId } = await placeAndWait(THREE_D_SECURE);
      const code = 'payment_intent_authentication_failure';
      await shop.sendEvent('payment_intent.payment_failed', shop.fake.account.fail(intentId, { code }));
      expect(await outcome(id)).toEqual(['cancelled', [RELEASED], {}]);
      expect((await shop.read(id)).reason).toMatchObject({ step: 'authorize', code });
    });

    onFake('the bank')('a debit, which cannot be held, is waited for and needs no capture', async () => {
      const { id, intentId, waiting } = await placeAndWait(SEPA);
      expect([waiting.result.status, await shop.books(id)]).toEqual(['processing', {}]);
      await shop.sendEvent('payment_intent.succeeded', shop.fake.account.succeed(intentId));
      expect(await outcome(id)).toEqual(['confirmed', [TAKEN], DELIVERED]);
      expect(shop.proxy.calls(id, 'capture')).toEqual([]);
    });

    onFake('the bank')('a debit that bounces is a refusal', async () => {
      const { id, intentId } = await placeAndWait(SEPA);
      await shop.sendEvent(
        'payment_intent.payment_failed',
        shop.fake.account.fail(intentId, { code: 'insufficient_funds' }),
      );
      expect(await outcome(id)).toEqual(['cancelled', [RELEASED], {}]);
      expect((await shop.read(id)).reason.code).toBe('insufficient_funds');
    });

    for (const [end, event, money] of [
      ['succeed', 'succeeded', REFUNDED],
      ['fail', 'payment_failed', RELEASED],
    ])
      onFake('the bank')(
        `a debit that is cancelled while processing may ${end}, and costs nothing`,
        async () => {
          const { id, intentId } = await placeAndWait(SEPA);
          await shop.act(id, 'cancel');
          expect(await shop.waitsFor(id, /then refunded/)).toMatchObject({ action: 'undo' });
          expect((await shop.read(id)).status).toBe('compensating');
          await shop.sendEvent(
            `payment_intent.${event}`,
            shop.fake.account[end](intentId, { code: 'account_closed' }),
          );
          expect(await outcome(id)).toEqual(['cancelled', [money], {}]);
          expect(story(await shop.read(id))).toMatch(/↩ authorize$/);
        },
      );
  });
});
