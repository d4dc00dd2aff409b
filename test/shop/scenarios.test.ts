import { describe, expect, test } from 'vitest';
import { anOrder, modes, story, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure, LOST, loseReply } from '../support/wire.js';

describe.each(modes)('the shop in %s mode', (SAGA_MODE) => {
  const shop = useShop({ SAGA_MODE });
  const one = (sku) => [{ sku, quantity: 1 }];
  const entries = async (service, path) => (await shop.service(service).call('GET', path)).body.entries;
  const stock = async () => (await shop.service('warehouse').call('GET', '/stock')).body;
  const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

  test('orders 1041 to 1044 leave 59 € charged, no points, and stock of 0, 5 and 2', async () => {
    const states = [];
    for (const order of [
      { id: '1041', items: one('headphones'), amount: 5900 },
      { id: '1042', items: one('headphones'), amount: 5900, address: { city: 'Varna' } },
      { id: '1043', items: one('charger'), amount: 2500, ...toVidin },
      { id: '1044', items: one('speaker'), amount: 12_000, ...toVidin, loyaltyCard: 'L-7' },
    ]) {
      const { status, body } = await shop.place(anOrder(order), 30);
      expect(status).toBe(201);
      expect(await shop.read(order.id)).toEqual(body);
      states.push(body);
    }

    expect(states.map((state) => [state.status, story(state)])).toEqual([
      ['confirmed', '✓ charge, ✓ reserve, ✓ book'],
      ['cancelled', '✓ charge, ✗ reserve, ↩ charge'],
      ['cancelled', '✓ charge, ✓ reserve, ✗ book, ↩ reserve, ↩ charge'],
      ['cancelled', '✓ charge, ✓ reserve, ✓ points, ✗ book, ↩ points, ↩ reserve, ↩ charge'],
    ]);
    expect(states[2].reason).toEqual({ step: 'book', code: 'no_courier', detail: 'no courier to Vidin' });
    expect((await entries('payments', '/charges')).map(({ amount }) => amount)).toEqual([
      5900, 5900, -5900, 2500, -2500, 12_000, -12_000,
    ]);
    expect((await entries('loyalty', '/points')).map(({ points }) => points)).toEqual([12, -12]);
    expect(await stock()).toMatchObject({ headphones: 0, charger: 5, speaker: 2 });
  });

  test('refunds for 1042, 1042 again and 1043 pay back 84 €', async () => {
    for (const orderId of ['1042', '1042', '1043']) {
      const [{ path }] = shop.wire.calls(orderId, 'refund');
      expect((await shop.service('payments').call('POST', path, { orderId })).status).toBe(200);
    }
    const refunds = (await entries('payments', '/charges')).filter(
      ({ action, orderId }) => action === 'undo' && orderId !== '1044',
    );
    expect(sum(refunds, 'amount')).toBe(-8400);
  });

  test('of fifty orders for the last headphones, one is confirmed and 49 are refunded', async () => {
    await shop.service('warehouse').call('PUT', '/stock/headphones', { quantity: 1 });
    const orders = Array.from({ length: 50 }, (_, n) =>
      anOrder({ id: `race-${n}`, items: one('headphones') }),
    );
    const answers = await Promise.all(orders.map((order) => shop.place(order, 60)));

    expect(answers.filter(({ body }) => body.status === 'confirmed')).toHaveLength(1);
    const payments = (await entries('payments', '/charges')).filter(({ orderId }) =>
      orderId.startsWith('race-'),
    );
    expect(payments.filter(({ action }) => action === 'undo')).toHaveLength(49);
    expect(sum(payments, 'amount')).toBe(2500);
    expect((await stock()).headphones).toBe(0);
  });

  describe.concurrent('each order', () => {
    test('a declined card is never refunded', async () => {
      const order = anOrder({ paymentMethod: 'pm_declined' });
      expect(story(await shop.run(order))).toBe('✗ charge');
      expect(shop.wire.calls(order.id).map(({ name }) => name)).toEqual(['charge']);
    });

    test('a charge that took effect but never answers is refunded', async () => {
      const order = anOrder();
      shop.wire.on(order.id, 'charge', loseReply);
      const state = await shop.run(order);

      expect(state).toMatchObject({
        status: 'cancelled',
        reason: { step: 'charge', code: 'outcome_unknown' },
      });
      expect(state.log[0]).toMatchObject({ step: 'charge', outcome: 'unknown', attempts: 3 });
      expect(
        new Set(shop.wire.calls(order.id, 'charge').map(({ headers }) => headers['idempotency-key'])).size,
      ).toBe(1);
      expect(await shop.books(order.id)).toEqual({ payments: 'do undo' });
    });

    test('a booking that arrives after its cancellation is refused', async () => {
      const order = anOrder();
      let land;
      shop.wire.on(order.id, 'book', ({ forward }) => ((land = forward), LOST));
      await shop.run(order);

      expect(await land()).toMatchObject({ status: 422, body: { code: 'undone' } });
      expect(await shop.books(order.id)).toEqual({ payments: 'do undo', warehouse: 'do undo' });
    });

    test('twenty equal requests at once, and one more afterwards, charge once', async () => {
      const order = anOrder();
      const answers = await Promise.all(Array.from({ length: 20 }, () => shop.place(order)));
      await shop.finishes(order.id);

      expect(answers.map(({ status }) => status).sort()).toEqual([...Array(19).fill(200), 202]);
      expect(await shop.place(order)).toMatchObject({ status: 200, body: { status: 'confirmed' } });
      expect((await shop.books(order.id)).payments).toBe('do');
    });

    test('the mail goes out once, after the commit, and never for a cancelled order', async () => {
      const [kept, undone] = [anOrder(withAllSteps), anOrder({ ...withAllSteps, ...toVidin })];
      const mail = shop.wire.pause(kept.id, 'notify');
      expect(await shop.place(kept, 30)).toMatchObject({
        status: 201,
        body: { status: 'confirmed', finished: false },
      });
      mail.release();
      await Promise.all([shop.finishes(kept.id), shop.run(undone)]);

      expect(await shop.books(kept.id)).toEqual({
        payments: 'do',
        warehouse: 'do',
        loyalty: 'do',
        delivery: 'do',
        mail: 'do',
      });
      expect(shop.wire.calls(undone.id, 'notify')).toEqual([]);
    });

    test('a mail service that is down delays the mail and undoes nothing', async () => {
      const order = anOrder({ email: 'ana@example.com' });
      shop.wire.on(order.id, 'notify', () => failure);
      await shop.place(order);
      expect(await shop.reaches(order.id, 'needs_attention')).toMatchObject({
        committed: true,
        open: [{ step: 'notify', action: 'do' }],
      });
      expect((await shop.act(order.id, 'cancel')).status).toBe(409);

      shop.wire.heal(order.id, 'notify');
      expect((await shop.finishes(order.id)).status).toBe('confirmed');
      expect(await shop.books(order.id)).toEqual({
        payments: 'do',
        warehouse: 'do',
        delivery: 'do',
        mail: 'do',
      });
    });

    test('a service gets only the fields that it needs', async () => {
      const order = anOrder({ ...withAllSteps, metadata: { till: 4 } });
      await shop.run(order);
      const fields = (name) => Object.keys(shop.wire.calls(order.id, name)[0].body).join(' ');

      expect(['charge', 'reserve', 'points', 'book', 'notify'].map(fields)).toEqual([
        'orderId amount currency paymentMethod metadata',
        'orderId items metadata',
        'orderId loyaltyCard amount currency metadata',
        'orderId address metadata',
        'orderId email bookingId metadata',
      ]);
    });

    test('Retry-After is honoured', async () => {
      const order = anOrder();
      shop.wire.on(order.id, 'charge', ({ nth, forward }) =>
        nth === 1 ? { status: 429, headers: { 'retry-after': '2' }, body: {} } : forward(),
      );
      expect((await shop.run(order)).log[0]).toMatchObject({ outcome: 'done', attempts: 2 });
      const [first, second] = shop.wire.calls(order.id, 'charge');
      expect(second.at - first.at).toBeGreaterThan(1900);
    });

    test.each([
      ['a page that is not JSON', { status: 200, raw: '<html>' }, 'not a JSON object'],
      ['a 422 without a code', { status: 422, body: {} }, 'answered 422'],
      ['a 404', { status: 404, body: {} }, 'likely a wrong setting, check PAYMENTS_URL'],
      ['a reply of 3 MB', { status: 200, body: { id: 'x'.repeat(3e6) } }, 'exceeded max size'],
    ])('%s is no refusal: the charge is undone', async (_, answer, detail) => {
      const order = anOrder();
      shop.wire.on(order.id, 'charge', async ({ forward }) => (await forward(), answer));
      expect((await shop.run(order)).reason.detail).toContain(detail);
      expect(await shop.books(order.id)).toEqual({ payments: 'do undo' });
    });

    test("an order started from Temporal's CLI, with no other argument, runs and is listed", async () => {
      const order = anOrder(toVidin);
      await shop.client.workflow.execute('orderWorkflow', {
        workflowId: `order-${order.id}`,
        taskQueue: 'orders',
        args: [order],
      });
      expect(story(await shop.read(order.id))).toBe('✓ charge, ✓ reserve, ✗ book, ↩ reserve, ↩ charge');
      await until(async () => (await shop.listed('cancelled')).includes(order.id));
    });
  });

  test('no personal data is logged', () => {
    expect(shop.programs.start.output).toContain('Order accepted');
    expect(shop.programs.start.output).not.toMatch(/Vidin|ana@example|L-7\b/);
  });
});
