import type { Order } from '../orders/schema.js';
import type { Call, Undo } from '../saga/worker/index.js';
import type { ServiceClient } from './service-client.js';

export const loyaltyActivities = (loyalty: ServiceClient) => ({
  awardPoints: (order: Order, call: Call) =>
    loyalty.do(call, order, {
      loyaltyCard: order.loyaltyCard,
      amount: order.amount,
      currency: order.currency,
    }),
  revokePoints: (undo: Undo<Order>) => loyalty.undo(undo),
});
