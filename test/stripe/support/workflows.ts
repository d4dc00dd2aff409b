// A user's own saga on the Stripe steps.
import { authorize, stripeSteps, type Payment } from '../../../src/saga/stripe/workflow/index.js';
import { runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor<{ issue(ticket: { soldOut?: boolean }): Promise<void> }>();

export const steps = {
  intent: stripeSteps.intent,
  authorize: stripeSteps.authorize,
  issue: step.pivot('issue'),
};

/** Takes the money at once, and then issues a ticket. */
export const ticketWorkflow = (payment: Payment, soldOut?: boolean) =>
  runSaga(steps, async (saga) => {
    await authorize(saga, { ...payment, captureNow: true });
    await saga.issue({ soldOut });
  });
