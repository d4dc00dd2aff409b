// `temporal-saga/stripe/workflow`: safe to bundle into workflow code.
import { ApplicationFailure } from '@temporalio/workflow';
import { stepsFor, type Saga } from '../../workflow/index.js';
import type { StripeActivities } from '../activities.js';
import type { Intent, Payment } from '../payment.js';

export type { Intent, Payment };

const step = stepsFor<StripeActivities>();

/** A bank debit may take fourteen working days. */
const SLOWEST_METHOD_MS = 21 * 86_400_000;

/**
 * Spread these into your steps. Stripe cannot undo by key, so the intent is made first, holding no money,
 * and its id is in history before anything is confirmed.
 */
export const stripeSteps = {
  intent: step.read('stripeCreateIntent'),
  authorize: step.undoable('stripeAuthorize', 'stripeRelease', {
    undoByKey: false,
    pendingLimitMs: SLOWEST_METHOD_MS,
    undo: { pendingLimitMs: 86_400_000 },
  }),
  /** Call it last: its success commits the saga. */
  capture: step.pivot('stripeCapture'),
};

/** Holds the buyer's money until `saga.capture(intent)` takes it. Give each payment of a saga its own `item`. */
export async function authorize(
  saga: Pick<Saga<typeof stripeSteps>, 'intent' | 'authorize'>,
  payment: Payment,
  round?: { item: string | number },
): Promise<Intent> {
  const intent: Intent | undefined = await saga.intent(payment, round);
  if (!intent?.id)
    throw ApplicationFailure.nonRetryable('The step intent was resolved without its { "id" }', 'no_intent');
  // An operator who resolves the step gives no result.
  return (await saga.authorize({ id: intent.id }, round)) ?? { id: intent.id };
}
