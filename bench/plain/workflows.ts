// The baseline: a saga as Temporal's guide teaches it, with default options.
import { proxyActivities } from '@temporalio/workflow';

const { charge, refund, reserve, release, book, cancelBooking } = proxyActivities({
  startToCloseTimeout: '10s',
});

export async function plainSaga(order) {
  const call = (step) => ({ key: `order-${order.id}:${step}`, input: order });
  const compensations = [];
  try {
    await charge(order, call('charge'));
    compensations.unshift(() => refund(call('charge')));
    await reserve(order, call('reserve'));
    compensations.unshift(() => release(call('reserve')));
    await book(order, call('book'));
    compensations.unshift(() => cancelBooking(call('book')));
    return { status: 'confirmed' };
  } catch {
    for (const compensate of compensations) await compensate();
    return { status: 'cancelled' };
  }
}

/** What the engine can do at best. */
export async function emptyWorkflow() {
  return { status: 'confirmed' };
}
