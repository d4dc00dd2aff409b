import { patched, proxyLocalActivities, upsertMemo, workflowInfo } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';

const { paysByStripe } = proxyLocalActivities<Activities>({ startToCloseTimeout: '30s' });

/**
 * An order keeps the payment provider that it began with, so the API writes that into its memo, which a
 * takeover keeps. Undefined for an order that Temporal's own tools have just started.
 */
export function isStripeOrder(): boolean | undefined {
  const { stripe, sagaStart } = workflowInfo().memo ?? {};
  return stripe === undefined && !sagaStart && patched('ask-for-provider') ? undefined : stripe === true;
}

export async function askForProvider() {
  const stripe = await paysByStripe();
  upsertMemo({ stripe });
  return stripe;
}
