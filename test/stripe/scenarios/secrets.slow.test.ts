import proto from '@temporalio/proto';
import { describe, expect, test } from 'vitest';
import { modes } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { aCardOrder, THREE_D_SECURE, useStripeShop, WEBHOOK_SECRET } from '../support/stripe-shop.js';

describe.each(modes)('in %s mode', (SAGA_MODE) => {
  const shop = useStripeShop({ SAGA_MODE, LOG_LEVEL: 'debug' });

  /** Answers with an error that repeats the secret key and the order's client secret. */
  const echo =
    (status) =>
    async ({ orderId, headers }) => {
      const [intent] = await shop.intents(orderId);
      const message = `Echo of ${headers.authorization} and ${intent?.client_secret}`;
      return { status, body: { error: { type: 'invalid_request_error', message, payment_intent: intent } } };
    };

  async function place(changes, kind?, status?) {
    const order = aCardOrder(changes);
    if (kind) shop.proxy.on(order.id, kind, echo(status));
    await (kind === 'refund' ? shop.placeForRefund(order) : shop.place(order));
    await until(
      () => shop.read(order.id),
      ({ finished, open, waiting }) => finished || open.length + waiting.length > 0,
    );
    return order.id;
  }

  async function historyOf(id) {
    // As bytes, since the JSON form has its payloads in base64.
    return Buffer.from(
      proto.temporal.api.history.v1.History.encode(await shop.handle(id).fetchHistory()).finish(),
    ).toString();
  }

  test('no secret is in a history, a state, an alert or the output', async () => {
    const ids = await Promise.all([
      place({}),
      place({ paymentMethod: 'pm_card_visa_chargeDeclined' }),
      place({ paymentMethod: THREE_D_SECURE }),
      place({}, 'create', 401),
      place({}, 'confirm', 402),
      place({}, 'confirm', 500),
      place({}, 'capture', 500),
      place({}, 'refund', 400),
    ]);
    const intents = (await Promise.all(ids.map(shop.intents))).flat();
    for (const intent of intents) await shop.sendEvent('payment_intent.requires_action', intent);
    await shop.sendEvent('payment_intent.succeeded', intents[0], { secret: 'whsec_other' });
    shop.proxy.on('*', 'list intents', (call) => echo(403)({ ...call, orderId: ids[0] }));
    const { stdout, stderr } = await shop.saga(['reconcile']);
    await until(() => shop.alerts().length >= 2);

    const places = {
      histories: (await Promise.all(ids.map(historyOf))).join(),
      states: JSON.stringify(await Promise.all(ids.map(shop.read))),
      alerts: JSON.stringify(shop.alerts()),
      output: shop.programs.start.output + stdout + stderr,
    };
    const secrets = [
      shop.stripeSettings.STRIPE_SECRET_KEY,
      WEBHOOK_SECRET,
      ...intents.map(({ client_secret }) => client_secret),
    ];
    expect(intents).toHaveLength(7);
    // Only the names of the places are compared, so that a failure does not print a user's key.
    const having = (texts) =>
      Object.keys(places).filter((name) => texts.some((text) => places[name].includes(text)));
    expect(having(secrets)).toEqual([]);
    expect(having(['Echo of Bearer [secret] and [secret]'])).toEqual(Object.keys(places));
  });
});
