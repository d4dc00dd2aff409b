import { expect, test } from 'vitest';
import { freePorts } from '../support/orders.js';
import { anOrder, startShop, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure } from '../support/wire.js';

const patient = { STEP_ATTEMPTS: '100', UNDO_ATTEMPTS: '100', RETRY_INTERVAL_MS: '500' };
const confirmed = { payments: 'do', warehouse: 'do', delivery: 'do' };

/** Each test has a shop of its own, since an outage and a limit are the whole shop's. */
async function shopFor({ onTestFinished }, settings, options?) {
  const shop = await startShop(settings, options);
  onTestFinished(shop.stop);
  const metrics = async () => (await shop.call('GET', '/metrics')).body;
  return {
    ...shop,
    untilGauge: (name, value, timeoutMs?) =>
      until(metrics, (text) => text.includes(`\n${name} ${value}\n`), timeoutMs),
    async placeWhenTaken(order) {
      await until(async () => (await shop.place(order)).status === 202);
      return order;
    },
  };
}

test.concurrent(
  "an event's receiver is obeyed, and what it does not get is counted",
  async (context) => {
    const shop = await shopFor(context, (wire) => ({ EVENT_WEBHOOK_URL: `${wire.url}/events` }));
    const [dead, gone, busy] = [anOrder(), anOrder(), anOrder()];
    const callsOf = ({ id }) => shop.wire.calls(id, 'events');
    shop.wire.on(dead.id, 'events', () => ({ ...failure, headers: { 'retry-after': '2' } }));
    shop.wire.on(gone.id, 'events', () => ({ status: 410, body: {} }));
    shop.wire.on(busy.id, 'events', ({ nth, forward }) =>
      nth === 1 ? { status: 429, headers: { 'retry-after': '5' }, body: {} } : forward(),
    );
    for (const order of [dead, gone, busy]) await shop.run(order);

    await shop.untilGauge('saga_events_lost', 1);
    await until(() => callsOf(busy).length === 2);
    expect(callsOf(busy)[1].at - callsOf(busy)[0].at).toBeGreaterThan(4900);
    await shop.untilGauge('saga_events_late', 1, 90_000);
    expect(callsOf(gone)).toHaveLength(1);
    shop.wire.heal(dead.id, 'events');
    await shop.untilGauge('saga_events_late', 0);
    await shop.untilGauge('saga_events_lost', 1);
  },
  150_000,
);

test.concurrent('two workers hold orders back, name the step, and let them follow', async (context) => {
  const shop = await shopFor(context, patient, { parts: ['api'] });
  const workers = await Promise.all(
    [1, 2].map(async () => {
      const { PORT } = await freePorts();
      const program = await shop.launch('worker', { WORKER_METRICS_PORT: PORT });
      const gauge = async () =>
        /saga_step_down\{.*step="book".*\} (\d)/.exec(
          await (await fetch(`http://127.0.0.1:${PORT}/metrics`)).text(),
        )?.[1];
      return { program, gauge };
    }),
  );
  const allSay = async (value) =>
    (await Promise.all(workers.map(({ gauge }) => gauge()))).every((said) => said === value);
  const orders = [];
  async function placeOne() {
    const order = await shop.placeWhenTaken(anOrder());
    orders.push(order);
    const state = await until(
      () => shop.read(order.id),
      ({ waiting, finished }) =>
        finished || waiting.length > 0 || shop.wire.calls(order.id, 'book').length > 1,
    );
    return { ...state, books: await shop.books(order.id) };
  }

  shop.wire.on('*', 'book', () => failure);
  await until(() => placeOne().then(() => allSay('1')));
  // Any one order may go ahead as a probe.
  const held = await until(placeOne, ({ waiting, books }) => waiting.length > 0 && !books.payments);
  expect(held).toMatchObject({ status: 'pending', waiting: [{ step: 'book', kind: 'outage' }], log: [] });
  expect(held.books).toEqual({});
  await until(async () =>
    (await shop.call('GET', '/orders?status=pending')).body.orders.some(
      ({ waiting, failing }) => waiting && failing?.step === 'book',
    ),
  );
  for (const { program } of workers) expect(program.output.match(/A step is down/g)).toHaveLength(1);
  expect((await shop.run(anOrder({ delivery: 'none' }))).status).toBe('confirmed');

  shop.wire.heal('*', 'book');
  for (const { id } of orders) {
    expect((await shop.finishes(id)).status).toBe('confirmed');
    expect(await shop.books(id)).toEqual(confirmed);
  }
  await until(() => placeOne().then(() => allSay('0')));
});

test.concurrent(
  'stuck refunds leave room for healthy orders, up to a limit of their own',
  async (context) => {
    const shop = await shopFor(context, { ...patient, MAX_OPEN_ORDERS: '3', MAX_UNFINISHED_ORDERS: '8' });
    shop.wire.on('*', 'refund', () => failure);
    const stuck = [];
    async function addStuck(upTo) {
      while (stuck.length < upTo) stuck.push(await shop.placeWhenTaken(anOrder(toVidin)));
      await shop.untilGauge('orders_in_flight', upTo);
      await shop.untilGauge('orders_busy', 0);
    }
    await addStuck(6);
    const healthy = await shop.placeWhenTaken(anOrder());
    expect((await shop.finishes(healthy.id)).status).toBe('confirmed');

    await addStuck(8);
    const { status, headers } = await shop.place(anOrder());
    expect([status, headers.get('retry-after')]).toEqual([429, '30']);
    expect((await shop.place(stuck[0])).status).toBe(200);

    shop.wire.heal('*', 'refund');
    for (const { id } of stuck) {
      await shop.finishes(id);
      expect(await shop.books(id)).toEqual({ payments: 'do undo', warehouse: 'do undo' });
    }
    await shop.placeWhenTaken(anOrder());
  },
);

test.concurrent('orders in their cancel window leave room for others', async (context) => {
  const shop = await shopFor(context, { MAX_OPEN_ORDERS: '2', CANCEL_WINDOW_MS: '3600000' });
  for (let count = 0; count < 6; count++) await shop.placeWhenTaken(anOrder());
  await shop.untilGauge('orders_in_flight', 6);
  await shop.untilGauge('orders_busy', 0);
});
