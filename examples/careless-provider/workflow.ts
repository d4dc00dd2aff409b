import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

const steps = {
  // One try, since a second would charge again.
  pay: step.undoable('pay', 'refund', { stepAttempts: 1, undoByKey: false }),
  ship: step.pivot('ship'),
};

export async function purchaseWorkflow() {
  return runSaga(steps, async (saga) => {
    await saga.pay();
    await saga.ship();
  });
}
