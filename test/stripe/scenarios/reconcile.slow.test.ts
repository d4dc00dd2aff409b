import { beforeAll, expect, test } from 'vitest';
import { toVidin } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { aCardOrder, onFake, useStripeShop } from '../support/stripe-shop.js';

const shop = useStripeShop();
const orders = {
  confirmed: aCardOrder(),
  released: aCardOrder(toVidin),
  declined: aCardOrder({ paymentMethod: 'pm_card_visa_chargeDeclined' }),
  refunded: aCardOrder(),
};
const unknown = aCardOrder();

async function reconcile() {
  const since = new Date(Date.now() - 3_600_000).toISOString();
  const { stdout, stderr } = await shop.saga(['reconcile', '--json', '--since', since]);
  expect(stdout, stderr).not.toBe('');
  const { findings, ...counts } = JSON.parse(stdout);
  // A user's account also has the intents of other runs.
  const ours = [...Object.values(orders), unknown].map(({ id }) => id);
  const found = findings.filter(({ orderId }) => shop.fake || ours.includes(orderId));
  return {
    ...counts,
    findings: found.map(({ orderId, service, step, kind }) => `${orderId} ${service} ${step} ${kind}`).sort(),
  };
}

async function holdByHand(metadata) {
  const { id } = await shop.stripe.paymentIntents.create({
    ...{ amount: 2500, currency: 'eur', payment_method: 'pm_card_visa', capture_method: 'manual', metadata },
    automatic_payment_methods: { enabled: true, allow_redirects: 'never' },
  });
  return shop.stripe.paymentIntents.confirm(id);
}

beforeAll(async () => {
  const { refunded, ...others } = orders;
  await Promise.all([
    shop.placeForRefund(refunded).then(() => shop.finishes(refunded.id)),
    ...Object.values(others).map(shop.run),
  ]);
  await until(shop.listed, (ids) => ids.length === 4);
});

test('reconciliation finds nothing on clean books', async () => {
  expect(await reconcile()).toEqual({ checked: 4, skipped: 0, unchecked: [], findings: [] });
});

onFake('the rate limit')('it reads every page, and goes on after a 429', async () => {
  // Lists are newest first, so these push the shop's own intents and refund to the third page.
  const { account } = shop.fake;
  for (let count = 0; count < 210; count++) {
    const { id } = account.create({ amount: 900, currency: 'eur', payment_method: 'pm_card_visa' });
    account.confirm(id, { return_url: 'https://shop.example' });
    account.createRefund({ payment_intent: id });
  }
  // The limit lifts after each 429, so that every page meets it whatever the machine's speed.
  for (const kind of ['list intents', 'list refunds'])
    shop.proxy.on('*', kind, ({ forward }) =>
      forward().finally(() => (shop.fake.requestsPerSecond = shop.fake.requestsPerSecond ? 0 : Infinity)),
    );
  const before = shop.proxy.calls().length;
  shop.fake.requestsPerSecond = 0;
  const report = await reconcile();
  for (const kind of ['list intents', 'list refunds']) shop.proxy.heal('*', kind);
  shop.fake.requestsPerSecond = Infinity;

  expect(report).toMatchObject({ checked: 4, findings: [] });
  expect(
    shop.proxy
      .calls()
      .slice(before)
      .map(({ status }) => status),
  ).toEqual(Array(6).fill([429, 200]).flat());
});

test('it finds a refund of a confirmed order, a hold for a cancelled one, and one for no order', async () => {
  const { confirmed, released } = orders;
  await shop.stripe.refunds.create({ payment_intent: (await shop.intents(confirmed.id))[0].id });
  for (const { id } of [released, unknown]) await holdByHand({ saga_id: `order-${id}` });
  expect((await reconcile()).findings).toEqual(
    [
      `${confirmed.id} Stripe authorize missing`,
      `${confirmed.id} Stripe capture missing`,
      `${released.id} Stripe authorize standing`,
      `${unknown.id} Stripe authorize no_saga`,
    ].sort(),
  );
});
