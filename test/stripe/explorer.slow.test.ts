import { fileURLToPath } from 'node:url';
import Stripe from 'stripe';
import { fetch } from 'undici';
import { afterAll, describe, expect, test } from 'vitest';
import { createActivities } from '../../src/activities/index.js';
import { stripeActivities } from '../../src/saga/stripe/index.js';
import { exploreFaults, overTheWire } from '../../src/saga/testing/index.js';
import { allSteps } from '../../src/workflows/order.js';
import { anOrder, booksOf, modes, startBundledServices, withAllSteps } from '../support/shop.js';
import { startFake } from './fake/server.js';
import { booksAt, clientAt, REFUNDED, RELEASED, TAKEN, UNUSED } from './support/books.js';
import { steps as ticketSteps } from './support/workflows.js';

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const timeout = 900_000;

const [fake, services] = await Promise.all([startFake(), startBundledServices()]);
afterAll(() => (fake.close(), services.stop()));
const { money } = booksAt(clientAt(fake.url, fake.key));
const payments = stripeActivities(
  new Stripe(fake.key, {
    ...{ protocol: 'http', host: '127.0.0.1', port: new URL(fake.url).port },
    httpClient: Stripe.createFetchHttpClient((url, init) => overTheWire(() => fetch(url, init))),
  }),
);

/** Asserts that a finished saga has paid once or not at all, and returns what became of its intent. */
async function judge(orderId, state, undone: string[]) {
  expect(state.finished).toBe(true);
  const used = (await money(orderId)).filter((intent) => intent !== UNUSED);
  expect(used).toBeOneOf(state.committed ? [[TAKEN]] : [[], ...undone.map((intent) => [intent])]);
  return used;
}

describe.each(modes)('the fault explorer in %s mode', (mode) => {
  test('finds nothing in an order that pays by card', { timeout }, async ({ annotate }) => {
    const { charge, ...steps } = allSteps;
    const seen = new Set();
    const { runs } = await exploreFaults({
      workflowsPath: beside('../../src/workflows/index.ts'),
      workflowType: 'orderWorkflow',
      steps,
      policy: { mode },
      startOptions: { memo: { stripe: true } },
      activities: { ...createActivities(services.config), ...payments },
      inputs: [(id) => [anOrder({ id, paymentMethod: 'pm_card_visa', ...withAllSteps })]],
      async check({ id, state }) {
        for (const intent of await judge(id, state, [RELEASED])) seen.add(intent);
        const books = await booksOf(services.config, id);
        if (state.committed)
          expect(books).toEqual({ warehouse: 'do', loyalty: 'do', delivery: 'do', mail: 'do' });
        else expect(Object.values(books).filter((entries) => entries !== 'do undo')).toEqual([]);
      },
    });
    expect(seen).toEqual(new Set([TAKEN, RELEASED]));
    await annotate(`${runs} runs`);
  });

  test('finds nothing in a saga that captures at once', { timeout }, async ({ annotate }) => {
    const [seen, issued] = [new Set(), new Set()];
    const { runs } = await exploreFaults({
      workflowsPath: beside('support/workflows.ts'),
      workflowType: 'ticketWorkflow',
      steps: ticketSteps,
      policy: { mode },
      activities: { ...payments, issue: async (_, { sagaId }) => void issued.add(sagaId) },
      inputs: [
        (id) => [
          {
            amount: 2500,
            currency: 'EUR',
            paymentMethod: 'pm_card_visa',
            params: { metadata: { order_id: id } },
          },
        ],
      ],
      async check({ id, state }) {
        for (const intent of await judge(id, state, [RELEASED, REFUNDED])) seen.add(intent);
        expect(issued.has(id)).toBe(state.committed);
      },
    });
    expect(seen).toEqual(new Set([TAKEN, RELEASED, REFUNDED]));
    await annotate(`${runs} runs`);
  });
});
