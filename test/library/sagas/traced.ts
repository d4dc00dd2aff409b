import { runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();
export const steps = {
  a: step.undoable('act', 'revert'),
  b: step.undoable('act', 'revert'),
  c: step.undoable('act', 'revert', { refusedBy: ['QuotaExceeded'] }),
};

export const traced = (customer) =>
  runSaga(steps, async (saga) => {
    await saga.a(customer);
    await saga.b(customer, { item: customer });
    await saga.c(customer);
  });
