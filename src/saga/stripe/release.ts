// The way back: a hold is cancelled, and money that was taken is refunded. No other undo refunds, so none races this.
import type Stripe from 'stripe';
import { NeedsPerson, Pending } from '../model/errors.js';
import { rejectionIn } from './failures.js';
import { summaryOf, waitingFor } from './intents.js';
import { metadataFor } from './metadata.js';
import type { Intent } from './payment.js';
import type { Requests } from './requests.js';
import { checkAgainMs } from './waits.js';

export const hasFailed = ({ status }: Stripe.Refund) => status === 'failed' || status === 'canceled';

export const describeFailed = ({ id, failure_reason: reason }: Stripe.Refund) =>
  `the refund ${id} has failed (${reason ?? 'no reason given'}), so the buyer is still owed the money`;

/** What has been neither refunded nor is on its way back. */
export const owed = (intent: Stripe.PaymentIntent, refunds: Stripe.Refund[]) =>
  refunds.reduce(
    (rest, refund) => (hasFailed(refund) ? rest : rest - refund.amount),
    intent.amount_received ?? intent.amount,
  );

/** The list also has what a clerk refunded in Stripe's dashboard. */
export const refundsOf = (stripe: Stripe, id: string, options: Stripe.RequestOptions) =>
  stripe.refunds.list({ payment_intent: id, limit: 100 }, options).autoPagingToArray({ limit: 1000 });

export async function release(requests: Requests, { id }: Intent): Promise<Intent & { refund?: string }> {
  const before = await requests.read(id);
  const isOver = before.status === 'canceled' || before.status === 'succeeded';
  // A debit can be cancelled only in its first moments, if at all.
  const isTooLate = before.status === 'processing' && requests.call.pending;
  const { intent } = isOver || isTooLate ? { intent: before } : await requests.change('cancel', id);
  if (intent.status === 'canceled') return summaryOf(intent);
  if (intent.status === 'succeeded') return refund(requests, intent);
  if (intent.status === 'processing')
    throw waitingFor(`the bank to settle ${id}, which is then refunded`, intent, requests);
  throw new Error(`${id} is ${intent.status}, and could not be cancelled`);
}

async function refund(requests: Requests, intent: Stripe.PaymentIntent) {
  const { id } = intent;
  const refunds = await refundsOf(requests.stripe, id, requests.options);
  if (owed(intent, refunds) > 0 && !refunds.some(hasFailed))
    refunds.unshift(await createRefund(requests, id, refunds.length));
  const [standing, failed] = [refunds.filter((refund) => !hasFailed(refund)), refunds.find(hasFailed)];
  // Another refund to the same method would fail too, so a person finds another way.
  if (failed && owed(intent, refunds) > 0) throw new NeedsPerson('refund_failed', describeFailed(failed));

  const open = standing.find(({ status }) => status !== 'succeeded');
  const result = { id, status: open ? 'refunding' : 'refunded', refund: (open ?? standing[0])?.id };
  if (open)
    throw new Pending({ detail: `the refund ${open.id}`, result, checkAgainMs: checkAgainMs(requests.call) });
  return result;
}

/** With no amount it takes all that is left, and Stripe turns a second one down. */
async function createRefund(requests: Requests, id: string, earlier: number) {
  const metadata = metadataFor(requests.call);
  try {
    return await requests.create(`refund:${id}:${earlier}`, (options) =>
      requests.stripe.refunds.create({ payment_intent: id, metadata }, options),
    );
  } catch (error) {
    const rejection = rejectionIn(error);
    // If another request came first, the next try finds its refund in the list.
    if (!rejection || rejection.code === 'charge_already_refunded') throw error;
    throw new NeedsPerson(rejection.code, rejection.detail);
  }
}
