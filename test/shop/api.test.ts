import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { pageOf, sagaState } from '../../src/saga/http/schemas.js';
import { freePorts } from '../support/orders.js';
import { anOrder, apiAt, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';

const shop = useShop();

describe('bad input is turned away before any service is called', () => {
  test.each([
    ['id', { id: undefined }],
    ['id', { id: 10.5 }],
    ['id', { id: '..' }],
    ['id', { id: 'a\nb' }],
    ['id', { id: 'я'.repeat(65) }],
    ['items', { items: [] }],
    ['items.0.quantity', { items: [{ sku: 'mug', quantity: 0 }] }],
    ['amount', { amount: 25.5 }],
    ['amount', { amount: '2500' }],
    ['currency', { currency: '€' }],
    ['paymentMethod', { paymentMethod: '4242 4242 4242 4242' }],
    ['email', { email: 'ana' }],
    ['emial', { emial: 'ana@example.com' }],
    ['address.zip', { address: { city: 'Sofia', zip: '1000' } }],
    ['metadata', { metadata: { note: 'x'.repeat(9000) } }],
    ['metadata', { metadata: { deep: JSON.parse('['.repeat(50) + ']'.repeat(50)) } }],
  ])('400 names %s (%#)', async (field, changes) => {
    const { status, headers, body } = await shop.place(anOrder(changes));
    expect([status, headers.get('content-type')]).toEqual([400, 'application/problem+json; charset=utf-8']);
    expect(body.errors.map((error) => error.field)).toEqual([field]);
    expect(shop.wire.calls()).toEqual([]);
  });

  test.each([
    [400, '{"id":'],
    [400, '[]'],
    [400, undefined],
    [413, JSON.stringify(anOrder({ metadata: { note: 'x'.repeat(100_000) } }))],
  ])('%i for a body that is no order (%#)', async (status, body) => {
    expect(await shop.place(body)).toMatchObject({ status, body: { status } });
    expect(shop.wire.calls()).toEqual([]);
  });

  test.each(["status=x' OR '1'='1", 'limit=0', 'cursor=!', 'cursor=abcd', 'cursor=e30', 'stauts=pending'])(
    '400 for the list query %s',
    async (query) => expect((await shop.call('GET', `/orders?${query}`)).status).toBe(400),
  );
});

describe.concurrent('orders', () => {
  test('the same order, however it is spelled, runs once; other content under its id is a 409', async () => {
    const order = anOrder({ id: 7001, metadata: { a: 1, b: 2 } });
    await shop.run(order);
    const respelled = {
      ...Object.fromEntries(Object.entries(order).reverse()),
      ...{ id: ' 7001 ', currency: 'eur', email: '', loyaltyCard: null, metadata: { b: 2, a: 1 } },
    };

    expect((await shop.place(`\ufeff${JSON.stringify(respelled, null, 2)}\r\n`)).status).toBe(200);
    expect((await shop.place({ ...order, amount: 2501 })).status).toBe(409);
    expect(shop.wire.calls('7001', 'charge')).toHaveLength(1);
  });

  test.each(['#1043', 'INV/2027/001', 'ПР-12 б', `O'Neil "7" \\ 100%`, 'a:b?c&d', '0042'])(
    'the order number %s is placed, read, undone and listed',
    async (id) => {
      const { headers } = await shop.place(anOrder({ id, ...toVidin }), 30);
      expect((await shop.call('GET', headers.get('location'))).body).toMatchObject({
        id,
        status: 'cancelled',
      });
      expect(await shop.books(id)).toEqual({ payments: 'do undo', warehouse: 'do undo' });
      await until(async () => (await shop.listed('cancelled')).includes(id));
    },
  );

  test('the largest order is reserved and released', async () => {
    const sku = 'x'.repeat(74);
    await shop.service('warehouse').call('PUT', `/stock/${sku}`, { quantity: 1000 });
    const order = anOrder({ items: Array(1000).fill({ sku, quantity: 1 }), ...toVidin });
    expect(JSON.stringify(order).length).toBeGreaterThan(98_000);
    expect((await shop.run(order)).reason.code).toBe('no_courier');
    expect((await shop.service('warehouse').call('GET', '/stock')).body[sku]).toBe(1000);
  });

  test('a wait that runs out is a 202, and the running step shows', async () => {
    const order = anOrder();
    const { release } = shop.wire.pause(order.id, 'charge');
    const { status, body } = await shop.call('POST', '/orders', order, { prefer: 'respond-async, wait=3' });
    release();
    expect(status).toBe(202);
    expect(body).toMatchObject({
      status: 'pending',
      log: [{ step: 'charge', outcome: 'running', attempts: 1 }],
    });
  });

  test.each(['', '/cancel', '/retry', '/hold', '/resolve'])(
    'an unknown order is a 404 at /orders/:id%s',
    async (action) => {
      const body = action === '/resolve' ? { step: 'charge', by: 'clerk', note: 'paid' } : undefined;
      expect((await shop.call(action ? 'POST' : 'GET', `/orders/nobody${action}`, body)).status).toBe(404);
    },
  );

  test('answers have the shape that the OpenAPI file states', async () => {
    const state = await shop.run(anOrder(toVidin));
    const page = (await shop.call('GET', '/orders')).body;
    expect(sagaState.parse(state)).toEqual(state);
    expect(pageOf('orders').parse(page)).toEqual(page);
    const { Order } = (await shop.call('GET', '/openapi.json')).body.components.schemas;
    expect(Order.required).toEqual(['id', 'items', 'amount', 'currency']);
  });
});

test('pages hold every order once', async () => {
  const all = await until(
    () => shop.listed(),
    (ids) => ids.length === new Set(shop.wire.calls().map(({ orderId }) => orderId)).size,
  );
  await until(async () => (await shop.listed('pending')).length === 0);
  const paged = [];
  for (let cursor = ''; cursor !== null;) {
    const { body } = await shop.call('GET', `/orders?limit=2&cursor=${cursor}`);
    paged.push(...body.orders.map(({ id }) => id));
    cursor = body.next;
  }
  expect(paged.sort()).toEqual(all.sort());
});

test.each([{ origin: 'https://shop.example' }, { origin: 'null' }, { host: 'rebound.example' }])(
  'a page with %o can neither read nor act',
  async (headers) => {
    const order = anOrder();
    const answers = await Promise.all([
      request(`${shop.url}/orders`, { headers }),
      request(`${shop.url}/orders`, { method: 'POST', headers, body: JSON.stringify(order) }),
      request(shop.bundled.services.payments.url, { headers }),
    ]);
    expect(answers.map(({ statusCode }) => statusCode)).toEqual([403, 403, 403]);
    expect((await shop.read(order.id)).status).toBe(404);
  },
);

test('under a wrong namespace, an order is not said to be unknown', async () => {
  const { PORT } = await freePorts();
  await shop.launch('api', { PORT, TEMPORAL_NAMESPACE: 'misspelled' });
  const { status, body } = await apiAt(`http://127.0.0.1:${PORT}`).call('GET', '/orders/7001');
  expect([status, body.detail]).toEqual([503, expect.stringContaining('TEMPORAL_NAMESPACE')]);
});

test('the start warns of a server that keeps orders for a day', () => {
  expect(shop.programs.start.output).toMatch(/Short retention.* after 1 days/);
});
