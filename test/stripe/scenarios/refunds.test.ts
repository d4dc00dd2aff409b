import { describe, expect, test } from 'vitest';
import { expire } from '../../support/shop.js';
import { gate, until } from '../../support/until.js';
import { SEPA } from '../fake/methods.js';
import { REFUNDED, TAKEN } from '../support/books.js';
import { aCardOrder, onFake, useStripeShop } from '../support/stripe-shop.js';

const shop = useStripeShop();
const FAILED = `${TAKEN}, refund failed 2500`;
const firstAlert = (id) => until(() => shop.alerts(id)[0]);

/** Each alert from outside a saga is a workflow, which has started by the time that the event is answered. */
async function hasAlertFor(refund) {
  const { saga_id } = (await shop.stripe.paymentIntents.retrieve(refund.payment_intent)).metadata;
  const textOf = (id) =>
    shop.client.workflow
      .getHandle(id)
      .fetchHistory()
      .then(
        ({ events }) => String(events[0].workflowExecutionStartedEventAttributes.input.payloads[0].data),
        () => '',
      );
  const first = `saga-event:${saga_id}:late`;
  return (await Promise.all([first, `${first}:${refund.id}`].map(textOf))).join().includes(refund.id);
}

async function placeUntilRefunding() {
  const order = aCardOrder({ paymentMethod: 'pm_card_pendingRefund' });
  const intent = await shop.placeForRefund(order);
  const waiting = await shop.waitsFor(order.id, /the refund/);
  return { id: order.id, intent, waiting, refundId: waiting.result.refund };
}

describe.concurrent('a refund', () => {
  test('that is pending keeps the order waiting', async () => {
    const { id, waiting, refundId } = await placeUntilRefunding();
    expect(waiting).toMatchObject({ step: 'authorize', action: 'undo' });
    expect(await shop.money(id)).toEqual([`${TAKEN}, refund pending 2500`]);
    expect(await shop.sendEvent('refund.updated', await shop.refundBecomes(refundId, 'succeeded'))).toBe(200);
    expect((await shop.finishes(id)).status).toBe('cancelled');
    expect([await shop.money(id), await shop.books(id), shop.alerts(id)]).toEqual([
      [REFUNDED],
      { warehouse: 'do undo' },
      [],
    ]);
  });

  test('takes only what a refund by hand has left', async () => {
    const order = aCardOrder();
    const { reached, release } = shop.wire.pause(order.id, 'release');
    const intent = await shop.placeForRefund(order);
    await reached;
    await shop.stripe.refunds.create({ payment_intent: intent.id, amount: 1000 });
    release();
    await shop.finishes(order.id);
    expect(await shop.money(order.id)).toEqual([`${TAKEN}, refund succeeded 1000, refund succeeded 1500`]);
  });

  test('that Stripe turned down calls a person, whose retry is a new request', async () => {
    const order = aCardOrder();
    let firstKey;
    shop.proxy.on(order.id, 'refund', ({ headers: { 'idempotency-key': key }, nth, forward }) => {
      if (key !== (firstKey ??= key)) return forward();
      const error = { type: 'invalid_request_error', code: 'charge_disputed', message: 'It is disputed.' };
      return { status: 400, headers: nth > 1 ? { 'idempotent-replayed': 'true' } : {}, body: { error } };
    });
    await shop.placeForRefund(order);
    expect((await shop.reaches(order.id, 'needs_attention')).open[0].lastError).toMatch(/^charge_disputed/);
    await shop.act(order.id, 'retry');
    expect([(await shop.finishes(order.id)).status, await shop.money(order.id)]).toEqual([
      'cancelled',
      [REFUNDED],
    ]);
  });

  onFake('the bank')('that fails calls a person, and a refund by hand settles it', async () => {
    const { id, intent, refundId } = await placeUntilRefunding();
    const failed = await shop.refundBecomes(refundId, 'failed');
    await shop.sendEvent('refund.failed', failed);
    expect((await firstAlert(id)).open[0].lastError).toMatch(`refund_failed: the refund ${refundId}`);
    expect([(await shop.read(id)).status, await shop.money(id)]).toEqual(['needs_attention', [FAILED]]);

    expect([await shop.sendEvent('refund.failed', failed), await hasAlertFor(failed)]).toEqual([200, false]);

    const byHand = await shop.stripe.refunds.create({ payment_intent: intent.id });
    await shop.refundBecomes(byHand.id, 'succeeded');
    await shop.act(id, 'retry');
    expect((await shop.finishes(id)).status).toBe('cancelled');
    expect(await shop.money(id)).toEqual([`${FAILED}, refund succeeded 2500`]);

    // The buyer is owed nothing now, so a late copy of the event must not say so.
    expect(await shop.sendEvent('refund.failed', failed)).toBe(200);
    expect(await hasAlertFor(failed)).toBe(false);
  });

  onFake('the bank')(
    'that a clerk made, or resolved while it was pending, raises an alert when it fails',
    async () => {
      const { id, intent, refundId } = await placeUntilRefunding();
      await shop.act(id, 'resolve', { step: 'authorize', by: 'clerk', note: 'it is on its way' });
      const first = await shop.refundBecomes(refundId, 'failed');
      expect([await shop.sendEvent('refund.failed', first), await hasAlertFor(first)]).toEqual([200, true]);
      const byHand = await shop.refundBecomes(
        (await shop.stripe.refunds.create({ payment_intent: intent.id })).id,
        'failed',
      );
      expect([await shop.sendEvent('refund.failed', byHand), await hasAlertFor(byHand)]).toEqual([200, true]);
    },
  );

  test.each([
    ['has ended', () => {}],
    ['has expired', (id) => expire(shop.client, `order-${id}`)],
  ])('that fails after its saga %s raises exactly one alert', async (name, prepare) => {
    const order = aCardOrder({ paymentMethod: 'pm_card_refundFail' });
    const intent = await shop.placeForRefund(order);
    expect((await shop.finishes(order.id)).status).toBe('cancelled');
    await prepare(order.id);
    const failed = await shop.refundBecomes((await shop.refunds(intent.id))[0].id, 'failed');

    for (const type of ['refund.failed', 'refund.updated', 'charge.refund.updated', 'refund.failed']) {
      expect(await shop.sendEvent(type, failed)).toBe(200);
      await shop.client.workflow.getHandle(`saga-event:order-${order.id}:late`).result();
    }
    expect(shop.alerts(order.id)).toMatchObject([
      {
        type: 'order.needs_attention',
        open: [{ step: 'authorize', action: 'undo', lastError: expect.stringContaining(failed.id) }],
      },
    ]);
    expect(await shop.money(order.id)).toEqual([FAILED]);
    const { status, body } = await shop.call('GET', `/console/data/orders/page?id=${order.id}`);
    expect(body.late?.lastError ?? status).toEqual(
      name === 'has ended' ? expect.stringContaining(failed.id) : 404,
    );
  });

  onFake('the bank')('that fails while its good news is on the way still raises an alert', async () => {
    const [order, answered] = [aCardOrder({ paymentMethod: 'pm_card_refundFail' }), gate()];
    shop.proxy.on(order.id, 'refund', async ({ forward }) => {
      const answer = await forward();
      const failed = await shop.refundBecomes(answer.body.id, 'failed');
      answered.open({ failed, status: await shop.sendEvent('refund.failed', failed) });
      return answer;
    });
    await shop.placeForRefund(order);
    const { failed, status } = await answered.opened;
    await shop.finishes(order.id);
    // Stripe repeats an event only until it gets a 2xx.
    if (status !== 200) await shop.sendEvent('refund.failed', failed);
    expect(await hasAlertFor(failed)).toBe(true);
  });
});

onFake('the methods')(
  "a voucher, which cannot be undone, and another customer's saved method are refused",
  async () => {
    const orders = [{ paymentMethod: 'pm_voucher' }, { paymentMethod: SEPA, paymentCustomer: undefined }].map(
      aCardOrder,
    );
    for (const order of orders)
      expect([(await shop.run(order)).log, await shop.money(order.id)]).toMatchObject([
        [{ step: 'intent', outcome: 'refused' }],
        [],
      ]);
  },
);
