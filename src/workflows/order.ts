import type { Activities } from '../activities/index.js';
import type { Order } from '../orders/schema.js';
import { runSaga, stepsFor } from '../saga/workflow/index.js';

const step = stepsFor<Activities>();

export const steps = {
  charge: step.undoable('charge', 'refund'),
  reserve: step.undoable('reserve', 'release'),
  points: step.undoable('awardPoints', 'revokePoints'),
  book: step.undoable('book', 'cancelBooking'),
  notify: step.final('sendConfirmation'),
};

export async function orderWorkflow(order: Order) {
  return runSaga(steps, async (saga) => {
    await saga.charge(order);
    await saga.reserve(order);
    if (order.loyaltyCard) await saga.points(order);
    const booking = await saga.book(order);
    const committed = saga.commit();
    if (order.email) await committed.notify({ order, booking });
  });
}
