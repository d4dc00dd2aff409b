// The hand-written workflow stays as it is, and the saga gets a name of its own.
import { runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';
export { orderWorkflow } from './hand-written.js';

const step = stepsFor();
const steps = {
  charge: step.undoable('charge', 'refund', {
    args: (order) => [order.id, order.amount],
    undoArgs: ({ input }) => [input.id],
  }),
  reserve: step.undoable('reserve', 'release', {
    args: (order) => [order.id],
    undoArgs: ({ input }) => [input.id],
  }),
  ship: step.pivot('ship', { args: (order) => [order.id], refusedBy: ['NoCourier'] }),
};

export async function orderSaga(order) {
  return runSaga(steps, async (saga) => {
    await saga.charge(order);
    await saga.reserve(order);
    await saga.ship(order);
  });
}
