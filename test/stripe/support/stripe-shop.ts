import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, inject, test } from 'vitest';
import { anOrder, apiAt, startShop, toVidin } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { SEPA } from '../fake/methods.js';
import { startFake } from '../fake/server.js';
import { booksAt, clientAt } from './books.js';
import { startProxy } from './proxy.js';

/** Only `npm run test:stripe` provides one. No test reads a key from the environment. */
const ownAccount = inject('stripeAccount');

/** A test that plays the buyer, the bank or Stripe itself, which only the fake allows. */
export const onFake = (what: string) => (name: string, run) =>
  test.skipIf(ownAccount)(ownAccount ? `${name} (skipped: needs control of ${what})` : name, run);

export const WEBHOOK_SECRET = 'whsec_madeUp';
export const THREE_D_SECURE = 'pm_card_threeDSecure2Required';
export const aCardOrder = (changes = {}) =>
  anOrder({
    paymentMethod: 'pm_card_visa',
    ...(changes.paymentMethod === SEPA && { paymentCustomer: 'cus_saved' }),
    ...changes,
  });

/** The shop, with the proxy between it and Stripe. With `hasKey: false` it has yet to be given `stripeSettings`. */
export async function startStripeShop(settings = {}, { account = ownAccount, hasKey = true } = {}) {
  const fake = account ? undefined : await startFake();
  const { url, key } = account ?? fake;
  const [proxy, stripe] = [await startProxy(url), clientAt(url, key)];
  const stripeSettings = {
    STRIPE_SECRET_KEY: key,
    STRIPE_API_URL: proxy.url,
    STRIPE_WEBHOOK_SECRET: WEBHOOK_SECRET,
  };
  const base = await startShop({ ...(hasKey && stripeSettings), ...settings });

  const shop = {
    ...{ ...base, ...booksAt(stripe), fake, proxy, stripe, stripeSettings },
    stop: async () => (await base.stop(), proxy.close(), fake?.close()),
    alerts: (orderId) => base.wire.calls(orderId, 'alerts').map(({ body }) => body),

    /** Resolves to what the order waits for, once its detail matches. */
    async waitsFor(orderId, detail: RegExp) {
      const find = ({ waiting }) => waiting?.find((item) => detail.test(item.detail));
      return find(await until(() => base.read(orderId), find));
    },

    /** Posts an event as Stripe does, which cannot reach this machine itself. Resolves to the status. */
    async sendEvent(
      type,
      object,
      { secret = WEBHOOK_SECRET, timestamp = undefined, alter = (text) => text } = {},
    ) {
      const payload = JSON.stringify({ id: `evt_${randomUUID()}`, object: 'event', type, data: { object } });
      const signature = stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp });
      const { status } = await apiAt(base.url).call('POST', '/stripe/webhook', alter(payload), {
        'stripe-signature': signature,
      });
      return status;
    },

    async signals(orderId) {
      const { events } = await base.handle(orderId).fetchHistory();
      return events.flatMap((event) => event.workflowExecutionSignaledEventAttributes?.signalName ?? []);
    },

    /** Places an order and stops it at its booking, with the money held. */
    async placeUntilHeld(order) {
      const { reached, release } = base.wire.pause(order.id, 'book');
      await base.place(order);
      await reached;
      return { intent: (await shop.intents(order.id)).at(-1), release };
    },

    /** An order that can only be undone by a refund: it is captured in the dashboard, and then finds no courier. */
    async placeForRefund(order) {
      const { intent, release } = await shop.placeUntilHeld({ ...order, ...toVidin });
      await stripe.paymentIntents.capture(intent.id);
      release();
      return intent;
    },

    /** Stripe moves the refunds of its test cards on by itself, within minutes. */
    async refundBecomes(id, status) {
      fake?.account.endRefund(id, status);
      return until(
        () => stripe.refunds.retrieve(id),
        (refund) => refund.status === status,
        480_000,
      );
    },
  };
  return shop;
}

/** Such a shop for the tests of this suite. */
export function useStripeShop(...options: Parameters<typeof startStripeShop>) {
  const shop = {} as Awaited<ReturnType<typeof startStripeShop>>;
  beforeAll(async () => void Object.setPrototypeOf(shop, await startStripeShop(...options)));
  afterAll(() => shop.stop());
  return shop;
}
