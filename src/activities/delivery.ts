import type { Order } from '../orders/schema.js';
import type { Call, Undo } from '../saga/worker/index.js';
import type { ServiceClient } from './service-client.js';

export const deliveryActivities = (delivery: ServiceClient) => ({
  book: (order: Order, call: Call) => delivery.do(call, order, { address: order.address }),
  cancelBooking: (undo: Undo<Order>) => delivery.undo(undo),
});
