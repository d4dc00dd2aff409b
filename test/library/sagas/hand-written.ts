// A saga as Temporal's samples write it, before any migration.
import { CancellationScope, proxyActivities } from '@temporalio/workflow';

const { charge, refund, reserve, release, ship } = proxyActivities({
  startToCloseTimeout: '10s',
  retry: { initialInterval: 20, maximumInterval: 200, nonRetryableErrorTypes: ['NoCourier'] },
});

export async function orderWorkflow(order) {
  const compensations = [];
  try {
    compensations.unshift(() => refund(order.id));
    await charge(order.id, order.amount);
    compensations.unshift(() => release(order.id));
    await reserve(order.id);
    await ship(order.id);
  } catch (error) {
    for (const compensate of compensations) await CancellationScope.nonCancellable(compensate);
    throw error;
  }
}
