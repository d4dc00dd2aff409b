import type { Payment } from '../saga/stripe/workflow/index.js';
import type { Order } from './order.js';

/** Stripe counts these currencies otherwise than ISO 4217 does. */
export function stripeAmountOf({ amount, currency }: Order) {
  if (currency === 'ISK' || currency === 'UGX') return amount * 100;
  return currency === 'MGA' ? amount / 100 : amount;
}

export const paymentOf = (order: Order): Payment => ({
  amount: stripeAmountOf(order),
  currency: order.currency,
  paymentMethod: order.paymentMethod!,
  // Stripe checks that a saved method is this customer's, so it is never taken from the method itself.
  params: { customer: order.paymentCustomer, metadata: { order_id: String(order.id) } },
});
