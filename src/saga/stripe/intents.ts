// The way forward. Each step reads the intent before it acts, so none depends on how long a key is remembered.
import type Stripe from 'stripe';
import { NeedsPerson, Pending, Refusal } from '../model/errors.js';
import type { Cause } from '../model/state.js';
import { causeOf, isKeyConflict, rejectionIn } from './failures.js';
import { alertMetadata, metadataFor } from './metadata.js';
import type { Intent, Payment } from './payment.js';
import type { Requests } from './requests.js';
import { checkAgainMs, msPending } from './waits.js';

export interface StripeOptions {
  /** Where a buyer returns to from a bank's page. Without it, methods that leave your page are refused. */
  returnUrl?: string;
  /** How long a buyer has for 3-D Secure or a bank's page. Default 15 minutes. */
  authenticateWithinMs?: number;
}

/** The types of payment method whose money Stripe can hold. Any other is taken at once. */
const HOLDABLE = new Set(
  `affirm afterpay_clearpay alma amazon_pay billie card cashapp kakao_pay klarna kr_card link mobilepay naver_pay
  payco paypal revolut_pay samsung_pay satispay scalapay sequra sunbit`.split(/\s+/),
);

/** A voucher stays payable until it expires, and has no refund, so a saga could not undo it. */
const IRREVERSIBLE: string[] = ['boleto', 'oxxo'];

/** What a buyer does at a shop or a bank within days, and Stripe ends when it expires. */
const SLOW_ACTION =
  /^(display_bank_transfer_instructions|verify_with_microdeposits|(konbini|multibanco)_display_details)$/;

export const summaryOf = ({ id, status }: Stripe.PaymentIntent): Intent => ({ id, status });

/** An intent that is never confirmed holds no money, so a late or a second one does no harm. */
export async function createIntent(requests: Requests, payment: Payment, { returnUrl }: StripeOptions) {
  const { amount, currency, paymentMethod, captureNow, params } = payment;
  // If Stripe does not know the method, it says so again below.
  const method = await requests.stripe.paymentMethods
    .retrieve(paymentMethod, {}, requests.options)
    .catch((error: unknown) => (rejectionIn(error) ? undefined : Promise.reject(error)));
  if (method && IRREVERSIBLE.includes(method.type))
    throw new Refusal('payment_method_not_supported', `${method.type} can be neither cancelled nor refunded`);
  const create = (options: Stripe.RequestOptions) =>
    requests.stripe.paymentIntents.create(
      {
        automatic_payment_methods: { enabled: true, allow_redirects: returnUrl ? 'always' : 'never' },
        ...params,
        amount,
        currency: currency.toLowerCase(),
        payment_method: paymentMethod,
        capture_method: !captureNow && HOLDABLE.has(method?.type ?? 'card') ? 'manual' : 'automatic',
        metadata: {
          ...params?.metadata,
          ...metadataFor(requests.call),
          ...alertMetadata(),
          ...(captureNow && { saga_capture_now: 'yes' }),
        },
      },
      options,
    );
  try {
    return summaryOf(requests.own(await requests.create('create', create)));
  } catch (error) {
    if (isKeyConflict(error))
      throw new NeedsPerson(
        'key_conflict',
        'Stripe knows this key from another payment, perhaps of an earlier saga',
      );
    const rejection = rejectionIn(error);
    throw rejection ? new Refusal(rejection.code, rejection.detail) : error;
  }
}

export async function authorize(requests: Requests, { id }: Intent, options: StripeOptions) {
  const { returnUrl, authenticateWithinMs = 900_000 } = options;
  const before = await requests.read(id);
  const { intent, rejection } =
    before.status === 'requires_confirmation'
      ? await requests.change('confirm', id, returnUrl ? { return_url: returnUrl, use_stripe_sdk: true } : {})
      : { intent: before };
  if (intent.status === 'requires_capture' || intent.status === 'succeeded') return summaryOf(intent);
  if (intent.status === 'processing') throw waitingFor(`the bank to settle ${id}`, intent, requests);
  if (intent.status !== 'requires_action') return refuse(requests, intent, rejection);

  const isSlow = SLOW_ACTION.test(intent.next_action?.type ?? '');
  const leftMs = isSlow ? Infinity : authenticateWithinMs - msPending(requests.call);
  if (leftMs > 0)
    throw waitingFor(
      `the buyer to complete ${id}${isSlow ? '' : ', as by 3-D Secure'}`,
      intent,
      requests,
      leftMs,
    );
  return refuse(requests, intent, {
    code: 'authentication_timeout',
    detail: 'the buyer did not complete the payment',
  });
}

export async function capture(requests: Requests, { id }: Intent) {
  const before = await requests.read(id);
  const { intent, rejection } =
    before.status === 'requires_capture' ? await requests.change('capture', id) : { intent: before };
  if (intent.status === 'succeeded') return summaryOf(intent);
  if (intent.status === 'processing') throw waitingFor(`the bank to settle ${id}`, intent, requests);
  return refuse(requests, intent, rejection);
}

/** A refusal promises that nothing will take effect, and only a cancelled intent bars a late request. */
async function refuse(requests: Requests, intent: Stripe.PaymentIntent, rejection?: Cause): Promise<never> {
  const { code, detail } = intent.last_payment_error
    ? causeOf(intent.last_payment_error, 'payment_failed')
    : (rejection ?? causeOfEnd(intent));
  const { status } = intent.status === 'canceled' ? intent : await cancel(requests, intent.id);
  if (status === 'canceled') throw new Refusal(code, detail);
  throw new Error(`${intent.id} became ${status} before it could be cancelled`);
}

/** A cancel clears the intent's last error, so after a lost reply the next try could not say why it was refused. */
async function cancel(requests: Requests, id: string) {
  try {
    return (await requests.change('cancel', id)).intent;
  } catch (error) {
    const intent = await requests.read(id).catch(() => undefined);
    if (intent?.status === 'canceled') return intent;
    throw error;
  }
}

function causeOfEnd({ id, cancellation_reason: reason }: Stripe.PaymentIntent): Cause {
  return reason === 'automatic' || reason === 'expired'
    ? { code: 'authorization_expired', detail: `${id} has lapsed` }
    : { code: 'payment_canceled', detail: `${id} has failed or was cancelled` };
}

export const waitingFor = (
  detail: string,
  intent: Stripe.PaymentIntent,
  { call }: Requests,
  atMostMs = Infinity,
) => new Pending({ detail, result: summaryOf(intent), checkAgainMs: Math.min(checkAgainMs(call), atMostMs) });
