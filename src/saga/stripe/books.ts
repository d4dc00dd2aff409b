import { setTimeout } from 'node:timers/promises';
import pRetry from 'p-retry';
import type Stripe from 'stripe';
import type { KeyedEntry, SagaDefinition } from '../client/definition.js';
import { keyOf } from '../model/call.js';
import { failureOf } from './failures.js';
import { idOf, ownerOf } from './metadata.js';

/** At most five requests a second, which leaves the sagas most of even a sandbox's 25. */
const PAUSE_MS = 200;
/** Stripe's clock is not ours. */
const MARGIN_SECONDS = 3600;

/** Spread these into a saga's `books`, and reconciliation compares its logs with Stripe's intents and refunds. */
export function stripeBooks(stripe: Stripe): NonNullable<SagaDefinition['books']> {
  const books = { service: 'Stripe', entries: ({ since }: { since?: Date }) => entriesAt(stripe, since) };
  return { authorize: books, capture: books };
}

async function* entriesAt(stripe: Stripe, since?: Date): AsyncGenerator<KeyedEntry> {
  const created = since && { gte: Math.floor(since.getTime() / 1000) - MARGIN_SECONDS };
  const refunded = new Map<string | undefined, number>();
  for await (const { payment_intent, status, amount } of paged((page) =>
    stripe.refunds.list({ ...page, created }),
  ))
    if (status === 'succeeded')
      refunded.set(idOf(payment_intent), amount + (refunded.get(idOf(payment_intent)) ?? 0));

  for await (const intent of paged((page) => stripe.paymentIntents.list({ ...page, created }))) {
    const owner = ownerOf(intent);
    if (!owner || !['requires_capture', 'processing', 'succeeded'].includes(intent.status)) continue;
    const isTaken = intent.status === 'succeeded';
    const steps = isTaken && !intent.metadata.saga_capture_now ? ['authorize', 'capture'] : ['authorize'];
    const isGivenBack =
      isTaken && (refunded.get(intent.id) ?? 0) >= (intent.amount_received ?? intent.amount);
    for (const step of steps) {
      const entry = {
        key: keyOf(owner.sagaId, step, owner.item),
        at: new Date(intent.created * 1000),
        sagaStartedAt: owner.sagaStartedAt,
      };
      yield { ...entry, action: 'do' };
      if (isGivenBack) yield { ...entry, action: 'undo' };
    }
  }
}

/** The package's own paging neither rests between pages nor goes on after a 429. */
async function* paged<Item extends { id: string }>(
  list: (page: Stripe.PaginationParams) => Promise<Stripe.ApiList<Item>>,
) {
  const shouldRetry = ({ error }: { error: Error & { statusCode?: number } }) =>
    error.statusCode === undefined || error.statusCode === 429 || error.statusCode >= 500;
  for (let after: string | undefined; ; await setTimeout(PAUSE_MS)) {
    const page = await pRetry(() => list({ limit: 100, starting_after: after }), {
      retries: 6,
      minTimeout: 500,
      randomize: true,
      shouldRetry,
    }).catch((error: unknown) => Promise.reject(failureOf(error)));
    yield* page.data;
    after = page.data.at(-1)?.id;
    if (!page.has_more) return;
  }
}
