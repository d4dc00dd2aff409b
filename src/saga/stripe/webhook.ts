// An event may be late, double or out of order, so it is only ever a reason to ask Stripe again.
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import express, { type RequestHandler } from 'express';
import type Stripe from 'stripe';
import { raiseLateAlert } from '../client/alert.js';
import { nudge } from '../client/deliver.js';
import { orIfNotFound } from '../history/errors.js';
import type { RunHistory } from '../history/run-history.js';
import { readRun } from '../history/runs.js';
import { consoleLogger, type Logger } from '../http/logger.js';
import { Problem, sendProblems, unavailable } from '../http/problems.js';
import { within } from '../http/temporal-calls.js';
import { entriesOf, entryOf, verdictOf, type Entry } from '../model/journal.js';
import { failureOf, rejectionIn } from './failures.js';
import { idOf, ownerOf } from './metadata.js';
import type { Intent } from './payment.js';
import { describeFailed, hasFailed, owed, refundsOf } from './release.js';

export interface StripeWebhookOptions {
  stripe: Stripe;
  /** The endpoint's signing secret, `whsec_…`. */
  secret: string;
  /** With the workers' data converter. */
  client: Client;
  logger?: Logger;
}

const TIMEOUT_MS = 8000;
const ONE_TRY = { timeout: TIMEOUT_MS, maxNetworkRetries: 0 };
const RELEVANT = /^(payment_intent\.(?!created)|refund\.|charge\.refund)/;

/** Stripe's events, for any saga: `app.post('/stripe/webhook', stripeWebhook(…))`, before any body parser. */
export function stripeWebhook(options: StripeWebhookOptions): RequestHandler {
  const { stripe, secret, client, logger = consoleLogger } = options;
  const handle: RequestHandler = async (request, response) => {
    if (request.body !== undefined && !Buffer.isBuffer(request.body))
      throw new Problem(
        500,
        'Mount stripeWebhook before any body parser, since the signature covers the raw body',
      );
    const event = await stripe.webhooks
      .constructEventAsync(request.body ?? '', request.get('stripe-signature') ?? '', secret)
      .catch(() =>
        Promise.reject(
          new Problem(400, 'The Stripe-Signature header does not fit this body and our signing secret'),
        ),
      );
    // Stripe sends an event again for three days, until it gets a 2xx.
    await within(client, TIMEOUT_MS, () => heed(event, options)).catch((error: unknown) => {
      logger.warn({ event: event.id, code: failureOf(error).type }, 'Could not heed an event from Stripe');
      throw unavailable('Send this event again');
    });
    response.json({ received: true });
  };
  return express.Router().use(express.raw({ type: () => true, limit: '1mb' }), handle, sendProblems(logger));
}

async function heed({ type, data }: Stripe.Event, options: StripeWebhookOptions) {
  if (!RELEVANT.test(type)) return;
  const object = data.object as Stripe.PaymentIntent | Stripe.Refund | Stripe.Charge;
  const intentId = object.object === 'payment_intent' ? object.id : idOf(object.payment_intent);
  if (!intentId) return;
  // A refund that a clerk made in Stripe's dashboard has no metadata, so its intent says whose it is.
  const isFailedRefund = object.object === 'refund' && hasFailed(object);
  const intent = isFailedRefund ? await intentIfKnown(options.stripe, intentId) : undefined;
  const owner = ownerOf(intent ?? object);
  if (!owner) return;
  const run = await readRun(options.client, owner.sagaId).catch(orIfNotFound(undefined));
  const entries = run ? entriesAbout(run, intentId) : [];
  for (const entry of entries) if (!verdictOf(entry)) await nudge(options.client, run!, entry);

  const undo = entries.find(({ action }) => action === 'undo');
  // What a clerk refunds of a saga that was never undone is none of the saga's business.
  if (
    !intent ||
    (!undo && !ownerOf(object)) ||
    (undo?.error?.code === 'refund_failed' && undo.error.detail.includes(object.id))
  )
    return;
  // An open undo may have read the refund just before it failed, and be about to end well.
  if (undo && !verdictOf(undo))
    throw ApplicationFailure.retryable('The undo has yet to see that its refund has failed', 'undo_running');
  await alertIfOwed(intent, object.id, options);
}

const intentIfKnown = (stripe: Stripe, id: string) =>
  stripe.paymentIntents
    .retrieve(id, {}, ONE_TRY)
    .catch((error: unknown) => (rejectionIn(error) ? undefined : Promise.reject(error)));

function entriesAbout({ journal }: RunHistory, intentId: string): Entry[] {
  const inputOf = (entry: Entry) => entryOf(journal, { ...entry, action: 'do' })?.input as Intent | undefined;
  return entriesOf(journal).filter((entry) => inputOf(entry)?.id === intentId);
}

/** A refund can fail weeks after it has succeeded, when its saga has long ended. */
async function alertIfOwed(
  intent: Stripe.PaymentIntent,
  refundId: string,
  { stripe, client }: StripeWebhookOptions,
) {
  const refunds = await refundsOf(stripe, intent.id, ONE_TRY);
  const refund = refunds.find(({ id }) => id === refundId);
  const { saga_workflow_type: workflowType, saga_task_queue: taskQueue } = intent.metadata;
  // A person may have refunded it again since.
  if (!refund || !hasFailed(refund) || owed(intent, refunds) <= 0 || !workflowType || !taskQueue) return;
  const { sagaId, item } = ownerOf(intent)!;
  const lastError = `refund_failed: ${describeFailed(refund)}`;
  const open = [
    { step: 'authorize', item, action: 'undo', since: new Date().toISOString(), lastError } as const,
  ];
  await raiseLateAlert(client, { subject: refund.id, taskQueue }, { sagaId, workflowType, open });
}
