import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { freePorts } from '../support/orders.js';
import { anOrder, apiAt, story, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';

const shop = useShop({ SAGA_MODE: 'express' });
const called = (id) =>
  shop.wire
    .calls(id)
    .map(({ name }) => name)
    .join(' ');
const blank = { name: '', street: ' ', city: null };
const fee = { name: 'Gift wrap', quantity: 1, unitAmount: 300, stocked: false };

describe.concurrent('an order calls only the services that it needs', () => {
  test.each([
    ['a free one', { amount: 0, paymentMethod: undefined, loyaltyCard: 'L-7' }, 'reserve points book'],
    ['one paid elsewhere', { payment: 'External', paymentMethod: '' }, 'reserve book'],
    ['a pickup', { delivery: 'none', address: { country: 'BG' } }, 'charge reserve'],
    [
      'a download',
      { delivery: 'none', address: blank, items: [{ ...fee, sku: '' }], email: 'ana@example.com' },
      'charge notify',
    ],
    ['a free download', { amount: 0, delivery: 'none', address: undefined, items: [fee] }, ''],
    ['one with no city', { address: { city: '', postalCode: '018956' } }, 'charge reserve book'],
  ])('%s', async (_, changes, calls) => {
    const order = anOrder(changes);
    expect((await shop.run(order)).status).toBe('confirmed');
    expect(called(order.id)).toBe(calls);
  });

  test('and is undone only where it acted', async () => {
    const order = anOrder({ payment: 'external', paymentMethod: null, ...toVidin });
    expect(story(await shop.run(order))).toBe('✓ reserve, ✗ book, ↩ reserve');
  });
});

describe.concurrent('a full order', () => {
  const mug = { sku: 'mug', quantity: 2, name: 'Mug', unitAmount: 1100, metadata: { engraving: 'Hi' } };
  const address = {
    city: 'Sofia',
    street: '1 Sample Street',
    street2: 'Floor 2',
    region: '22',
    company: 'Sample Ltd',
    phone: '555-0100',
  };

  test('reaches the services without its unstocked lines, and comes back as input', async () => {
    const order = anOrder({ items: [mug, fee], address });
    const sent = {
      ...order,
      items: [
        { ...mug, quantity: '2', stocked: true },
        { ...fee, metadata: [] },
      ],
    };
    expect((await shop.place(sent, 30)).body.input).toEqual(order);
    expect((await shop.read(order.id)).input).toEqual(order);
    expect((await shop.place(order)).status).toBe(200);
    expect(shop.wire.calls(order.id, 'reserve')[0].body.items).toEqual([mug]);
    expect(shop.wire.calls(order.id, 'book')[0].body.address).toEqual(address);
  });
});

describe.concurrent('a 400 names the cause', () => {
  test.each([
    ['paymentMethod', { paymentMethod: undefined }, 'is required'],
    ['paymentMethod', { payment: 'external' }, 'must be left out'],
    ['payment', { payment: 'bank' }, '"external"'],
    ['address', { address: undefined }, 'is required'],
    ['address', { address: blank }, 'is required'],
    ['address.city', { address: { street: '1 Sample Street' } }, 'postalCode'],
    ['items.0.sku', { items: [{ quantity: 1 }] }, 'is required'],
    ['items.0.quantity', { items: [{ sku: 'mug', quantity: '1.000' }] }, 'whole number'],
    ['amount', { amount: -1 }, 'negative'],
    ['id', { id: 82e16 }, 'send it as text'],
    ['loyaltyCard', { loyaltyCard: 82e16 }, 'send it as text'],
    ['metadata.ids.0', { metadata: { ids: [82e16] } }, 'send it as text'],
  ])('%s in %j', async (field, changes, cause) => {
    const { status, body } = await shop.place(anOrder(changes));
    expect([status, body.errors]).toEqual([400, [{ field, message: expect.stringContaining(cause) }]]);
  });

  test.each([
    ['latin1', '', 'latin1'],
    ['utf16le', '\ufeff', 'utf-16'],
    ['utf16le', '', 'utf-8'],
  ])('for an order saved as %s (%#)', async (encoding, mark, charset) => {
    const order = anOrder({ address: { city: mark || encoding === 'latin1' ? 'Köln' : 'Sofia' } });
    const body = Buffer.from(mark + JSON.stringify(order), encoding);
    const file = join(shop.env.DATA_DIR, `${order.id}.json`);
    await writeFile(file, body);
    const headers = { 'content-type': `application/json; charset=${charset}` };
    const response = await fetch(`${shop.url}/orders`, { method: 'POST', body, headers });
    expect([response.status, (await response.json()).detail]).toEqual([
      400,
      expect.stringContaining('UTF-8'),
    ]);
    expect(await shop.saga(['place', file])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('UTF-8'),
    });
    expect(called(order.id)).toBe('');
  });
});

describe.concurrent("a service's answer", () => {
  const answering = (call, answer, changes = {}) => {
    const order = anOrder(changes);
    shop.wire.on(order.id, call, async ({ forward }) => (await forward(), answer));
    return order;
  };

  test.each([
    ['200 with no id', { status: 200, body: { error: 'try later' } }],
    ['402 with no code', { status: 402, body: {} }],
  ])('%s confirms no order', async (_, answer) => {
    const order = answering('charge', answer);
    expect((await shop.run(order)).reason.code).toBe('outcome_unknown');
    expect(await shop.books(order.id)).toMatchObject({ payments: 'do undo' });
  });

  const waits = (id) =>
    until(
      () => shop.read(id),
      ({ waiting }) => waiting.length > 0,
    );
  const later = { status: 202, headers: { 'retry-after': '3600' }, body: { id: 'p', status: 'processing' } };

  test.each([
    ['with an id', later],
    ['with no body', { status: 202, raw: '' }],
  ])('202 %s confirms no order, and a cancel refunds it', async (_, answer) => {
    const order = answering('charge', answer);
    await shop.place(order);
    expect(await waits(order.id)).toMatchObject({ status: 'pending', log: [{ outcome: 'running' }] });
    expect((await shop.act(order.id, 'cancel')).status).toBe(202);
    await shop.finishes(order.id);
    expect(await shop.books(order.id)).toEqual({ payments: 'do undo' });
  });

  test('202 more often than a step has tries, and then 201, confirms it', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'charge', ({ nth, forward }) =>
      nth < 5 ? { status: 202, body: { id: 'p' } } : forward(),
    );
    expect((await shop.run(order)).log[0]).toMatchObject({ outcome: 'done', attempts: 1 });
    expect((await shop.books(order.id)).payments).toBe('do');
  });

  test.each([
    ['charge', 'do', {}, 'pending', 'do'],
    ['refund', 'undo', toVidin, 'compensating', 'do undo'],
  ])(
    '202 to a %s is listed as waiting, until a delivery has it asked again',
    async (call, action, changes, status, books) => {
      const order = anOrder(changes);
      shop.wire.on(order.id, call, () => later);
      await shop.place(order);
      expect(await waits(order.id)).toMatchObject({
        status,
        open: [],
        waiting: [{ step: 'charge', action, result: later.body }],
      });
      await until(async () =>
        (await shop.call('GET', '/orders?waiting=true')).body.orders.some(({ id }) => id === order.id),
      );
      expect((await shop.act(order.id, 'deliver', { step: 'chrage' })).status).toBe(400);
      expect((await shop.act('no-such', 'deliver', { step: 'charge' })).status).toBe(404);

      shop.wire.heal(order.id, call);
      expect((await shop.saga(['deliver', order.id, '--step', 'charge'])).exitCode).toBe(0);
      await shop.finishes(order.id);
      expect([(await shop.books(order.id)).payments, shop.wire.calls(order.id, call).length]).toEqual([
        books,
        2,
      ]);
      expect((await shop.act(order.id, 'deliver', { step: 'charge' })).status).toBe(202);
    },
  );

  test.each([
    ['refund', { status: 204, raw: '' }, toVidin, 'cancelled'],
    ['charge', { status: 201, raw: '' }, {}, 'confirmed'],
    ['notify', { status: 202, raw: 'Accepted' }, { email: 'ana@example.com' }, 'confirmed'],
    ['notify', { status: 200, body: { queued: true } }, { email: 'ana@example.com' }, 'confirmed'],
  ])('to the %s is done at the first call: %j', async (call, answer, changes, status) => {
    const order = answering(call, answer, changes);
    await shop.place(order);
    expect(
      (
        await until(
          () => shop.read(order.id),
          ({ open, finished }) => open.length > 0 || finished,
        )
      ).status,
    ).toBe(status);
    expect(shop.wire.calls(order.id, call)).toHaveLength(1);
  });

  test('402 with a code is a decline', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'charge', () => ({ status: 402, body: { code: 'card_declined' } }));
    expect((await shop.run(order)).reason.code).toBe('card_declined');
    expect(called(order.id)).toBe('charge');
  });

  test('keeps every digit of a long id', async () => {
    const order = answering(
      'book',
      { status: 201, raw: '{"id":820000000000000001}' },
      { email: 'ana@example.com' },
    );
    await shop.run(order);
    expect(shop.wire.calls(order.id, 'notify')[0].body.bookingId).toBe('820000000000000001');
  });
});

test('a redirect fails the check, as it does an order', async () => {
  const { base } = shop.bundled.services.loyalty;
  for (const call of ['points', 'revoke'])
    shop.wire.on('*', call, ({ path }) => ({ status: 308, headers: { location: base + path }, raw: '' }));
  const { exitCode, stderr } = await shop.saga(['check', 'loyalty', `${shop.wire.url}/loyalty`]);
  expect([exitCode, stderr]).toEqual([3, expect.stringContaining('308: a redirect')]);
  shop.wire.heal('*', 'revoke');
  expect((await shop.run(anOrder({ loyaltyCard: 'L-7' }))).reason.detail).toContain('308: a redirect');
});

test('a shop with no delivery service refuses an order that needs one, and undoes the others without it', async () => {
  const { PORT } = await freePorts();
  await shop.programs.start.stop();
  await shop.launch('start', { PORT, DELIVERY_URL: 'none' });
  const api = apiAt(`http://127.0.0.1:${PORT}`);
  expect((await api.place(anOrder())).body.errors).toMatchObject([{ field: 'delivery' }]);

  const order = anOrder({ delivery: 'none' });
  shop.wire.on(order.id, 'reserve', () => ({ status: 500, body: {} }));
  expect(story(await api.run(order))).toContain('↩ book');
  expect(await shop.books(order.id)).toEqual({ payments: 'do undo' });
});
