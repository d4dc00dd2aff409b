import type { Activities } from '../activities/index.js';
import { runSaga, stepsFor } from '../saga/workflow/index.js';
import { stepsNeededBy } from '../shop/endpoints.js';
import type { Order } from '../shop/order.js';

const step = stepsFor<Activities>();

export const steps = {
  charge: step.undoable('charge', 'refund'),
  reserve: step.undoable('reserve', 'release'),
  points: step.undoable('awardPoints', 'revokePoints'),
  book: step.undoable('book', 'cancelBooking'),
  notify: step.final('sendConfirmation'),
};

export async function orderWorkflow(order: Order) {
  const needs = stepsNeededBy(order);
  return runSaga(steps, async (saga) => {
    if (needs.charge) await saga.charge(order);
    if (needs.reserve) await saga.reserve(order);
    if (needs.points) await saga.points(order);
    const booking = needs.book ? await saga.book(order) : undefined;
    const committed = saga.commit();
    if (needs.notify) await committed.notify({ order, booking });
  });
}
