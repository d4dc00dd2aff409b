import { runSaga, stepsFor } from 'temporal-saga/workflow';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor();

export const steps = {
  charge: step.undoable('charge', 'refund'),
  reserve: step.undoable('reserve', 'release'),
  book: step.undoable('book', 'cancelBooking'),
};

export const purchaseWorkflow = (order) =>
  runSaga(steps, async (saga) => {
    await saga.charge(order);
    await saga.reserve(order);
    await saga.book(order);
  });
