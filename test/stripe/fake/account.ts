// The intents and refunds of one account, by the rules of Stripe's API reference.
import { randomBytes } from 'node:crypto';
import { ApiError, InvalidParameter } from './errors.js';
import { methods } from './methods.js';

const newId = (prefix) => `${prefix}_${randomBytes(12).toString('hex')}`;
const now = () => Math.floor(Date.now() / 1000);
const LEAST_AMOUNT = 50;

function found(object, id) {
  if (object) return object;
  throw new ApiError(404, `No such object: '${id}'`, { code: 'resource_missing' });
}

function assertStatus(intent, action, allowed: RegExp) {
  if (allowed.test(intent.status)) return;
  throw new ApiError(
    400,
    `You cannot ${action} this PaymentIntent because it has a status of ${intent.status}.`,
    {
      code: 'payment_intent_unexpected_state',
      payment_intent: intent,
    },
  );
}

export class Account {
  readonly intents = new Map();
  readonly refunds = new Map();

  /** With `settlesAfterMs` the test cards' refunds move on by themselves, as they do at Stripe. */
  constructor(private readonly settlesAfterMs?: number) {}

  intent = (id) => found(this.intents.get(id), id);
  refund = (id) => found(this.refunds.get(id), id);

  method(id) {
    const { type, customer = null } = found(methods[id], id);
    return { id, object: 'payment_method', type, customer };
  }

  create({ currency, payment_method, customer = null, capture_method = 'automatic_async', ...params }) {
    const [amount, method] = [Number(params.amount), methods[payment_method]];
    if (!Number.isInteger(amount) || (currency === 'isk' && amount % 100 !== 0))
      throw new InvalidParameter('parameter_invalid_integer', `Invalid amount: ${params.amount}`);
    if (amount < LEAST_AMOUNT)
      throw new InvalidParameter('amount_too_small', 'Amount must be at least 50 cents');
    if (!method) throw new InvalidParameter('resource_missing', `No such PaymentMethod: '${payment_method}'`);
    if (method.customer && method.customer !== customer)
      throw new InvalidParameter(
        'parameter_missing',
        'This PaymentMethod belongs to a Customer. Include it.',
      );
    if (capture_method === 'manual' && method.type !== 'card')
      throw new InvalidParameter(
        'payment_intent_invalid_parameter',
        `${method.type} cannot be captured later.`,
      );
    const id = newId('pi');
    this.intents.set(id, {
      ...{ id, object: 'payment_intent', created: now(), client_secret: newId(`${id}_secret`) },
      ...{ amount, currency, payment_method, customer, capture_method, metadata: params.metadata ?? {} },
      automatic_payment_methods: { allow_redirects: 'always', ...params.automatic_payment_methods },
      status: 'requires_confirmation',
      amount_capturable: 0,
      amount_received: 0,
      cancellation_reason: null,
      last_payment_error: null,
      next_action: null,
    });
    return this.intent(id);
  }

  confirm(id, { return_url }) {
    const intent = this.intent(id);
    assertStatus(intent, 'confirm', /^requires_(confirmation|action)$/);
    if (intent.automatic_payment_methods.allow_redirects !== 'never' && !return_url)
      throw new ApiError(
        400,
        'Some payment methods might redirect your customer, so provide a `return_url`.',
      );
    const { error, authenticates, type } = methods[intent.payment_method];
    if (error)
      throw new ApiError(402, error.message, {
        ...error,
        type: 'card_error',
        payment_intent: this.fail(id, error),
      });
    if (authenticates)
      return this.move(id, 'requires_action', {
        next_action: { type: return_url ? 'redirect_to_url' : 'use_stripe_sdk' },
      });
    return type === 'card' ? this.succeed(id) : this.move(id, 'processing');
  }

  capture(id) {
    assertStatus(this.intent(id), 'capture', /^requires_capture$/);
    return this.move(id, 'succeeded', { amount_received: this.intent(id).amount });
  }

  cancel(id, { cancellation_reason = null }) {
    assertStatus(this.intent(id), 'cancel', /^requires_/);
    return this.move(id, 'canceled', { cancellation_reason });
  }

  createRefund({ payment_intent, amount, metadata = {} }) {
    const intent = this.intent(payment_intent);
    assertStatus(intent, 'refund', /^succeeded$/);
    const left = [...this.refunds.values()]
      .filter((refund) => refund.payment_intent === payment_intent && refund.status !== 'failed')
      .reduce((rest, refund) => rest - refund.amount, intent.amount_received);
    if (left === 0)
      throw new ApiError(400, 'The charge has already been refunded.', { code: 'charge_already_refunded' });
    if (Number(amount) > left)
      throw new ApiError(400, 'The amount is greater than what is left of the charge.');
    const [status, later] = methods[intent.payment_method].refund ?? ['succeeded'];
    const id = newId('re');
    this.refunds.set(id, {
      id,
      object: 'refund',
      created: now(),
      amount: Number(amount ?? left),
      payment_intent,
      metadata,
      status,
    });
    if (later && this.settlesAfterMs)
      setTimeout(() => this.endRefund(id, later), this.settlesAfterMs).unref();
    return this.refund(id);
  }

  // What buyers, banks and time do, for which the API has no request.

  /** The buyer has authenticated, or the bank has paid. */
  succeed(id) {
    const { capture_method, amount } = this.intent(id);
    return capture_method === 'manual'
      ? this.move(id, 'requires_capture', { amount_capturable: amount })
      : this.move(id, 'succeeded', { amount_received: amount });
  }

  fail(id, error) {
    return this.move(id, 'requires_payment_method', { payment_method: null, last_payment_error: error });
  }

  lapse(id) {
    return this.cancel(id, { cancellation_reason: 'automatic' });
  }

  endRefund(id, status) {
    Object.assign(
      this.refund(id),
      { status },
      status === 'failed' && { failure_reason: 'expired_or_canceled_card' },
    );
  }

  /** Any change to an intent clears its last error. */
  private move(id, status, fields = {}) {
    return Object.assign(
      this.intent(id),
      { status, amount_capturable: 0, next_action: null, last_payment_error: null },
      fields,
    );
  }
}
