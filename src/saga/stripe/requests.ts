import { createHash, randomUUID } from 'node:crypto';
import type Stripe from 'stripe';
import type { Call } from '../model/call.js';
import { NeedsPerson } from '../model/errors.js';
import { isStoredFailure, rejectionIn } from './failures.js';
import { ownerOf } from './metadata.js';

/** Stripe takes 255, and a suffix is added. */
const MAX_KEY_CHARS = 190;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The requests of one try. They share its time limit, and Temporal does the retrying. */
export class Requests {
  private readonly endsAt: number;

  constructor(
    readonly stripe: Stripe,
    readonly call: Call,
  ) {
    this.endsAt = Date.now() + Math.min(call.timeoutMs ?? 10_000, MAX_TIMER_MS);
  }

  get options(): Stripe.RequestOptions {
    const timeout = this.endsAt - Date.now();
    // The next try, or the undo, may have begun.
    if (timeout <= 0) throw new Error('no answer in time');
    return { timeout, maxNetworkRetries: 0 };
  }

  /** Options with a key that is the same on every try. */
  private once(purpose: string): Stripe.RequestOptions {
    const { key } = this.call;
    const start = key.length > MAX_KEY_CHARS ? createHash('sha256').update(key).digest('hex') : key;
    return { ...this.options, idempotencyKey: `${start}:${purpose}` };
  }

  /** Options with a new key, for a request that the intent's own status keeps from acting twice. */
  private afresh(purpose: string) {
    return this.once(`${purpose}:${randomUUID()}`);
  }

  /** Sends under the same key on every try, unless all that Stripe has for that key is an old failure. */
  create<Created>(purpose: string, send: (options: Stripe.RequestOptions) => Promise<Created>) {
    return send(this.once(purpose)).catch((error: unknown) =>
      isStoredFailure(error) ? send(this.afresh(purpose)) : Promise.reject(error),
    );
  }

  async read(id: string) {
    return this.own(await this.stripe.paymentIntents.retrieve(id, {}, this.options));
  }

  /** A saga of the same id, whose history has expired, must keep what it has paid. */
  own(intent: Stripe.PaymentIntent) {
    const owner = ownerOf(intent);
    if (owner?.sagaId === this.call.sagaId && owner.sagaStartedAt === this.call.sagaStartedAt) return intent;
    throw new NeedsPerson(
      'key_conflict',
      `${intent.id} belongs to another saga, or to an earlier one of this id`,
    );
  }

  /** Changes an intent. Stripe may say no because another request came first, so it is then read again. */
  async change(
    action: 'confirm' | 'capture' | 'cancel',
    id: string,
    params: { return_url?: string; use_stripe_sdk?: boolean } = {},
  ) {
    try {
      return { intent: await this.stripe.paymentIntents[action](id, params, this.afresh(action)) };
    } catch (error) {
      const rejection = rejectionIn(error);
      if (!rejection) throw error;
      return { intent: await this.read(id), rejection };
    }
  }
}
