import type { Activities } from '../activities/index.js';
import { authorize, stripeSteps } from '../saga/stripe/workflow/index.js';
import { runSaga, stepsFor, type Saga } from '../saga/workflow/index.js';
import { stepsNeededBy } from '../shop/endpoints.js';
import type { Order } from '../shop/order.js';
import { paymentOf } from '../shop/payment.js';
import { askForProvider, isStripeOrder } from './provider.js';

const step = stepsFor<Activities>();

export const steps = {
  charge: step.undoable('charge', 'refund'),
  reserve: step.undoable('reserve', 'release'),
  points: step.undoable('awardPoints', 'revokePoints'),
  book: step.undoable('book', 'cancelBooking'),
  notify: step.final('sendConfirmation'),
};

/** Only an order that pays by Stripe declares these, since they lengthen its deadline. */
export const allSteps = { ...stripeSteps, ...steps };

export async function orderWorkflow(order: Order) {
  const usual = stepsNeededBy(order);
  const byStripe = usual.charge && (isStripeOrder() ?? (await askForProvider()));
  const needs = { ...usual, charge: usual.charge && !byStripe, authorize: byStripe, capture: byStripe };
  async function flow(saga: Saga<typeof allSteps>) {
    const intent = byStripe && (await authorize(saga, paymentOf(order)));
    if (needs.charge) await saga.charge(order);
    if (needs.reserve) await saga.reserve(order);
    if (needs.points) await saga.points(order);
    const booking = needs.book ? await saga.book(order) : undefined;
    if (intent) await saga.capture(intent);
    const committed = saga.commit();
    if (needs.notify) await committed.notify({ order, booking });
  }
  return runSaga(byStripe ? allSteps : (steps as typeof allSteps), flow, { needs });
}
