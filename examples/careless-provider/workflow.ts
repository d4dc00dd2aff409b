import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities, Purchase } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

export const steps = {
  // One try, since a second would charge again.
  pay: step.undoable('pay', 'refund', { stepAttempts: 1, undoByKey: false }),
  ship: step.pivot('ship'),
};

export async function purchaseWorkflow(purchase: Purchase) {
  return runSaga(steps, async (saga) => {
    await saga.pay(purchase);
    await saga.ship();
  });
}
