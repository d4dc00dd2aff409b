// Stripe's books, read through its API alone.
import Stripe from 'stripe';
import { stripeClient } from '../../../src/shop/stripe.js';

export const clientAt = (url: string, key: string): Stripe =>
  stripeClient({ STRIPE_API_URL: url, STRIPE_SECRET_KEY: key });

export function booksAt(stripe: Stripe) {
  // A user's account has older intents, and Stripe's clock is not ours.
  const created = { gte: Math.floor(Date.now() / 1000) - 300 };

  /** Oldest first. */
  async function intents(orderId) {
    const all = await stripe.paymentIntents
      .list({ created, limit: 100 })
      .autoPagingToArray({ limit: 10_000 });
    return all.filter(({ metadata }) => metadata.order_id === orderId).reverse();
  }

  const refunds = async (intentId) =>
    (await stripe.refunds.list({ payment_intent: intentId })).data.reverse();

  /** Each intent of an order, as in `succeeded 2500, refund pending 2500`. */
  async function money(orderId) {
    const describe = async ({ id, status, amount_received, amount_capturable }) =>
      [
        `${status} ${amount_received + amount_capturable}`,
        ...(await refunds(id)).map((refund) => `refund ${refund.status} ${refund.amount}`),
      ].join(', ');
    return Promise.all((await intents(orderId)).map(describe));
  }
  return { intents, refunds, money };
}

export const [HELD, TAKEN, RELEASED, UNUSED] = [
  'requires_capture 2500',
  'succeeded 2500',
  'canceled 0',
  'requires_confirmation 0',
];
export const REFUNDED = `${TAKEN}, refund succeeded 2500`;
