import type { Order } from '../orders/schema.js';
import type { Call, Undo } from '../saga/worker/index.js';
import type { ServiceClient } from './service-client.js';

export const paymentsActivities = (payments: ServiceClient) => ({
  charge: (order: Order, call: Call) =>
    payments.do(call, order, {
      amount: order.amount,
      currency: order.currency,
      paymentMethod: order.paymentMethod,
    }),
  refund: (undo: Undo<Order>) => payments.undo(undo),
});
