// The baseline: a saga as Temporal's guide teaches it, with default options.
import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';

const { charge, refund, reserve, release, book, cancelBooking } = proxyActivities({
  startToCloseTimeout: '10s',
});

const local = proxyLocalActivities({ startToCloseTimeout: '1s' });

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

/** What express mode would cost if the library cost nothing: its three calls, with no undo and no status. */
export async function bareSteps(order) {
  for (const step of ['charge', 'reserve', 'book'])
    await local[step](order, { key: `order-${order.id}:${step}` });
  return { status: 'confirmed' };
}

/** What the engine can do at best. */
export async function emptyWorkflow() {
  return { status: 'confirmed' };
}
