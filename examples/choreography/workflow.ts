// No orchestrator. Each event is a short workflow, named after it, in which one service reacts.
import { executeChild, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { isRefusal } from 'temporal-saga/workflow';

const shop = proxyActivities({ startToCloseTimeout: '15s' });

// The same keys as under the orchestrator, so an event that arrives twice acts once.
const call = (order, step) => ({ key: `order-${order.id}:${step}`, input: order });

const succeeds = (activity) =>
  activity.then(
    () => true,
    (error) => (isRefusal(error.cause) ? false : Promise.reject(error)),
  );

/** A reaction returns the next event. The chain is awaited only so that we can print it. */
const on = (react) => async (order) => {
  const next = await react(order);
  const { workflowId, workflowType } = workflowInfo();
  const rest = next
    ? await executeChild(next, { workflowId: `${workflowId}>`, args: [order], parentClosePolicy: 'ABANDON' })
    : [];
  return [workflowType, ...rest];
};

// Payments
export const OrderPlaced = on(async (order) =>
  (await succeeds(shop.charge(order, call(order, 'charge')))) ? 'PaymentCharged' : 'PaymentDeclined',
);
const refund = async (order) => (await shop.refund(call(order, 'charge')), 'PaymentRefunded');
export const StockMissing = on(refund);
export const StockReleased = on(refund);

// Warehouse
export const PaymentCharged = on(async (order) =>
  (await succeeds(shop.reserve(order, call(order, 'reserve')))) ? 'StockReserved' : 'StockMissing',
);
export const CourierMissing = on(
  async (order) => (await shop.release(call(order, 'reserve')), 'StockReleased'),
);

// Delivery
export const StockReserved = on(async (order) =>
  (await succeeds(shop.book(order, call(order, 'book')))) ? 'OrderConfirmed' : 'CourierMissing',
);

// Orders
export const PaymentDeclined = on(() => 'OrderCancelled');
export const PaymentRefunded = on(() => 'OrderCancelled');
export const OrderConfirmed = on(() => undefined);
export const OrderCancelled = on(() => undefined);
