import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { beforeAll, describe, expect, test } from 'vitest';
import { SagaClient } from '../../../src/saga/client/index.js';
import { stripeActivities } from '../../../src/saga/stripe/index.js';
import { Pending, Refusal, sagaPlugin } from '../../../src/saga/worker/index.js';
import { modes, story } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { clientAt, REFUNDED, RELEASED, TAKEN } from '../support/books.js';
import { onFake, THREE_D_SECURE, useStripeShop } from '../support/stripe-shop.js';
import { steps } from '../support/workflows.js';

// The shop lends its Temporal and its webhook route, which serves any saga.
const shop = useStripeShop();
const [taskQueue, HOUR] = ['tickets', 3_600_000];

beforeAll(async () => {
  const stripe = clientAt(shop.proxy.url, shop.stripeSettings.STRIPE_SECRET_KEY);
  const patient = stripeActivities(stripe, { returnUrl: 'https://shop.example/return' });
  const impatient = stripeActivities(stripe, { authenticateWithinMs: 500 });
  const connection = await NativeConnection.connect({ address: shop.temporal.address });
  const activities = {
    ...patient,
    stripeAuthorize: (intent, call) =>
      call.sagaId.startsWith('abandoned')
        ? impatient.stripeAuthorize(intent, call)
        : patient
            .stripeAuthorize(intent, call)
            .catch((error) => Promise.reject(withoutPolling(error, intent))),
    stripeCreateIntent: (payment, call) =>
      (call.sagaId.startsWith('abandoned') ? impatient : patient).stripeCreateIntent(payment, call),
    async issue({ soldOut }) {
      if (soldOut) throw new Refusal('sold_out');
    },
  };
  const workflowsPath = fileURLToPath(new URL('../support/workflows.ts', import.meta.url));
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath,
    activities,
    plugins: [sagaPlugin({ watchdogEveryMs: false })],
  });
  const running = worker.run();
  return async () => (worker.shutdown(), await running, connection.close());
});

/** With the next check an hour away, only a webhook can end the wait. */
const withoutPolling = (error, result) =>
  error instanceof Pending ? new Pending({ result, checkAgainMs: HOUR }) : error;

describe.concurrent.each(modes)("a user's saga that captures at once, in %s mode", (mode) => {
  async function start({ prefix = 'ticket', paymentMethod = 'pm_card_visa', soldOut = false }) {
    const sagas = new SagaClient(shop.client, {
      workflowType: 'ticketWorkflow',
      taskQueue,
      steps,
      policy: { mode },
    });
    const id = `${prefix}-${randomUUID()}`;
    await sagas.start(id, [
      { amount: 2500, currency: 'EUR', paymentMethod, params: { metadata: { order_id: id } } },
      soldOut,
    ]);
    const reaches = (done) => until(() => sagas.state(id), done);
    return { id, reaches, finishes: () => reaches(({ finished }) => finished) };
  }

  test('takes the money with no capture', async () => {
    const { id, finishes } = await start({});
    expect([story(await finishes()), await shop.money(id)]).toEqual([
      '✓ intent, ✓ authorize, ✓ issue',
      [TAKEN],
    ]);
  });

  test('is undone by a refund', async () => {
    const { id, finishes } = await start({ soldOut: true });
    expect([(await finishes()).status, await shop.money(id)]).toEqual(['cancelled', [REFUNDED]]);
  });

  test('is refused when the buyer abandons 3-D Secure', async () => {
    const { id, finishes } = await start({ prefix: 'abandoned', paymentMethod: THREE_D_SECURE });
    expect([(await finishes()).reason.code, await shop.money(id)]).toEqual([
      'authentication_timeout',
      [RELEASED],
    ]);
  });

  onFake('the buyer')('ends 3-D Secure by the webhook alone', async () => {
    const { id, reaches, finishes } = await start({ paymentMethod: THREE_D_SECURE });
    const { waiting } = await reaches(({ waiting }) => waiting.length > 0);
    expect(
      await shop.sendEvent('payment_intent.succeeded', shop.fake.account.succeed(waiting[0].result.id)),
    ).toBe(200);
    expect([(await finishes()).status, await shop.money(id)]).toEqual(['confirmed', [TAKEN]]);
  });
});
