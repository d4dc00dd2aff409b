import type Stripe from 'stripe';
import type { Call, Undo } from '../model/call.js';
import { failureOf } from './failures.js';
import { authorize, capture, createIntent, type StripeOptions } from './intents.js';
import type { Intent, Payment } from './payment.js';
import { release } from './release.js';
import { Requests } from './requests.js';

/** The activities behind `stripeSteps`, on your own client: `stripeActivities(new Stripe(secretKey))`. */
export function stripeActivities(stripe: Stripe, options: StripeOptions = {}) {
  const attempt = <Result>(call: Call, work: (requests: Requests) => Promise<Result>) =>
    work(new Requests(stripe, call)).catch((error: unknown) => Promise.reject(failureOf(error)));

  return {
    stripeCreateIntent: (payment: Payment, call: Call) =>
      attempt(call, (requests) => createIntent(requests, payment, options)),
    stripeAuthorize: (intent: Intent, call: Call) =>
      attempt(call, (requests) => authorize(requests, intent, options)),
    stripeCapture: (intent: Intent, call: Call) => attempt(call, (requests) => capture(requests, intent)),
    stripeRelease: (undo: Undo<Intent, Intent>) =>
      attempt(undo, (requests) => release(requests, undo.input!)),
  };
}

export type StripeActivities = ReturnType<typeof stripeActivities>;
