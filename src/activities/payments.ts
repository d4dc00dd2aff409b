import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';
import { SagaClient } from '../saga/client/index.js';
import { stripeActivities, type StripeActivities } from '../saga/stripe/index.js';
import type { Config } from '../shop/settings.js';
import { stripeClient } from '../shop/stripe.js';

const noKey = () =>
  Promise.reject(
    ApplicationFailure.retryable(
      'This order began on Stripe, but STRIPE_SECRET_KEY is not set',
      'no_service',
    ),
  );

export function stripePayments(config: Config) {
  const stripe = stripeClient(config);
  // Without a key, an order that began on Stripe says so. It never falls back on another provider.
  const steps: StripeActivities = stripe
    ? stripeActivities(stripe, { returnUrl: config.STRIPE_RETURN_URL })
    : { stripeCreateIntent: noKey, stripeAuthorize: noKey, stripeCapture: noKey, stripeRelease: noKey };

  /** An order that is reset, or started again by hand, stays with the provider in its log. */
  async function paysByStripe() {
    const { client, info } = Context.current();
    const sagas = new SagaClient(client, { workflowType: info.workflowType! });
    const { log } = await sagas.state(info.workflowExecution!.workflowId);
    return log.length > 0 ? log.some(({ step }) => step === 'intent') : !!stripe;
  }
  return { ...steps, paysByStripe };
}
