import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { needs } from '../support/needs.js';
import { toVidin } from '../support/shop.js';
import { SEPA } from './fake/methods.js';
import { kinds } from './support/proxy.js';
import { findLocalstripe, findStripeMock, startLocalstripe, startStripeMock } from './support/servers.js';
import { aCardOrder, startStripeShop } from './support/stripe-shop.js';

const [stripeMock, localstripe] = await Promise.all([findStripeMock(), findLocalstripe()]);

/** The requests of a shop on the fake that pays, releases, refunds, hears of a failed refund and reconciles. */
async function recordRequests(settings) {
  const shop = await startStripeShop(settings);
  onTestFinished(shop.stop);
  const [debit, refunded] = [aCardOrder({ paymentMethod: SEPA }), aCardOrder()];
  await shop.place(debit);
  const [intent] = await Promise.all([
    shop.placeForRefund(refunded),
    shop.run(aCardOrder()),
    shop.run(aCardOrder(toVidin)),
    shop.waitsFor(debit.id, /bank/),
  ]);
  await shop.finishes(refunded.id);
  await shop.sendEvent(
    'refund.failed',
    await shop.refundBecomes((await shop.refunds(intent.id))[0].id, 'failed'),
  );
  for (let count = 0; count < 100; count++)
    shop.fake.account.create({ amount: 900, currency: 'eur', payment_method: 'pm_card_visa' });
  await shop.saga(['reconcile', '--since', '2020-01-01']);
  return shop.proxy.calls();
}

test.runIf(needs('stripe-mock, which Go builds', stripeMock))(
  'stripe-mock accepts every kind of request that the adapter sends',
  async () => {
    const mock = await startStripeMock(stripeMock);
    onTestFinished(mock.stop);
    const calls = (
      await Promise.all([{}, { STRIPE_RETURN_URL: 'https://shop.example/return' }].map(recordRequests))
    ).flat();
    expect(new Set(calls.map(({ kind }) => kind))).toEqual(new Set(Object.values(kinds)));
    for (const optional of [
      'return_url=',
      'use_stripe_sdk=',
      'customer=',
      'starting_after=',
      'created[gte]=',
    ])
      expect(calls.map(({ path, body }) => decodeURIComponent(path + body)).join()).toContain(optional);

    async function replay({ method, path, headers, body }) {
      const response = await request(mock.url + path, { method, headers, body: body || undefined });
      return { status: response.statusCode, error: (await response.body.json()).error };
    }
    for (const call of calls)
      expect(await replay(call), `${call.path} ${call.body}`).toEqual({ status: 200 });
    // It does check them.
    const create = calls.find(({ kind }) => kind === 'create');
    expect((await replay({ ...create, body: `${create.body}&colour=red` })).status).toBe(400);
  },
);

test.runIf(needs('Python with localstripe', localstripe))(
  'on localstripe one order is confirmed and another is undone',
  async () => {
    const account = await startLocalstripe(localstripe);
    onTestFinished(account.stop);
    const shop = await startStripeShop({}, { account });
    onTestFinished(shop.stop);
    // It does not know this parameter.
    shop.proxy.on('*', 'create', ({ forward, body }) =>
      forward({
        body: body
          .split('&')
          .filter((pair) => !pair.startsWith('automatic_payment_methods'))
          .join('&'),
      }),
    );
    const [paid, undone] = [aCardOrder(), aCardOrder(toVidin)];
    const states = await Promise.all([paid, undone].map(shop.run));

    expect(states.map(({ status, reason }) => [status, reason?.code])).toEqual([
      ['confirmed', undefined],
      ['cancelled', 'no_courier'],
    ]);
    const { data } = await shop.stripe.paymentIntents.list();
    expect(data.map(({ metadata, status, amount }) => [metadata.order_id, status, amount]).sort()).toEqual(
      [
        [paid.id, 'succeeded', 2500],
        [undone.id, 'canceled', 2500],
      ].sort(),
    );
    expect([await shop.books(paid.id), await shop.books(undone.id)]).toEqual([
      { warehouse: 'do', delivery: 'do' },
      { warehouse: 'do undo' },
    ]);
  },
);
