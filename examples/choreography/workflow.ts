// No orchestrator. Each event is a short workflow, named after it, in which one service reacts.
import { executeChild, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { isRefusal } from 'temporal-saga/workflow';
import type { activities, Order } from './shop.js';

const shop = proxyActivities<typeof activities>({ startToCloseTimeout: '15s' });

const succeeds = (activity: Promise<void>) =>
  activity.then(
    () => true,
    (error: Error) => (isRefusal(error.cause) ? false : Promise.reject(error)),
  );

/** A reaction returns the next event. The chain is awaited only so that we can print it. */
const on = (react: (order: Order) => Promise<string> | string | undefined) => async (order: Order) => {
  const next = await react(order);
  const { workflowId, workflowType } = workflowInfo();
  const rest: string[] = next
    ? await executeChild(next, { workflowId: `${workflowId}>`, args: [order], parentClosePolicy: 'ABANDON' })
    : [];
  return [workflowType, ...rest];
};

// Payments
export const OrderPlaced = on(async (order) =>
  (await succeeds(shop.charge(order))) ? 'PaymentCharged' : 'PaymentDeclined',
);
const refund = (order: Order) => shop.refund(order).then(() => 'PaymentRefunded');
export const StockMissing = on(refund);
export const StockReleased = on(refund);

// Warehouse
export const PaymentCharged = on(async (order) =>
  (await succeeds(shop.reserve(order))) ? 'StockReserved' : 'StockMissing',
);
export const CourierMissing = on((order) => shop.release(order).then(() => 'StockReleased'));

// Delivery
export const StockReserved = on(async (order) =>
  (await succeeds(shop.book(order))) ? 'OrderConfirmed' : 'CourierMissing',
);

// Orders
export const PaymentDeclined = on(() => 'OrderCancelled');
export const PaymentRefunded = on(() => 'OrderCancelled');
export const OrderConfirmed = on(() => undefined);
export const OrderCancelled = on(() => undefined);
