import { isStocked } from '../orders/needs.js';
import type { Order } from '../orders/schema.js';
import type { Call, Undo } from '../saga/worker/index.js';
import type { ServiceClient } from './service-client.js';

export const warehouseActivities = (warehouse: ServiceClient) => ({
  reserve: (order: Order, call: Call) => warehouse.do(call, order, { items: order.items.filter(isStocked) }),
  release: (undo: Undo<Order>) => warehouse.undo(undo),
});
