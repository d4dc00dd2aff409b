import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http2';
import { setInterval } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { loadConfig } from '../../src/shop/settings.js';
import { reconcile } from '../../src/saga/client/index.js';
import { openFrontDoor } from '../support/front-door.js';
import { clientFor, freePorts, orderSaga, orderSagas } from '../support/orders.js';
import { anOrder, apiAt, expire, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';

const shop = useShop((wire) => ({ EVENT_WEBHOOK_URL: `${wire.url}/events`, WATCHDOG_INTERVAL_MS: '2000' }), {
  limits: { 'frontend.namespaceRPS.visibility': 10 },
});
const repost = async (order) => {
  await shop.handle(order.id).result();
  await expire(shop.client, `order-${order.id}`);
  expect((await shop.place(order)).status).toBe(202);
};

test("at Temporal's default limit, ten lists a second and the scrapes all answer", async () => {
  await Promise.all([shop.run(anOrder()), shop.run(anOrder(toVidin))]);
  const statuses = ['', 'confirmed', 'cancelled', 'pending', 'needs_attention'];
  const answers = [];
  for await (const path of setInterval(100, '/orders')) {
    answers.push(shop.call('GET', `${path}?status=${statuses[answers.length % 5]}`));
    if (answers.length % 11 === 0) answers.push(shop.call('GET', '/metrics'));
    if (answers.length > 70) break;
  }
  expect(new Set((await Promise.all(answers)).map(({ status }) => status))).toEqual(new Set([200]));
});

test('orders are taken while lists and counts fail, also by an API that starts then', async ({
  onTestFinished,
}) => {
  const door = await openFrontDoor(createServer(), shop.temporal.address, (headers) =>
    /\/(List|Count)Workflow/.test(headers[':path']),
  );
  const { PORT } = await freePorts();
  const program = await shop.launch('api', {
    PORT,
    TEMPORAL_ADDRESS: door.address,
    MAX_OPEN_ORDERS: '2',
  });
  onTestFinished(() => program.stop('SIGKILL').then(door.close));

  const api = apiAt(`http://127.0.0.1:${PORT}`);
  expect((await api.call('GET', '/readyz')).status).toBe(200);
  for (let count = 0; count < 6; count++) expect((await api.place(anOrder(), 30)).status).toBe(201);
});

test('an expired order that is placed again undoes nothing of the first without a person', async () => {
  const order = anOrder();
  await shop.run(order);
  shop.wire.on(order.id, 'book', () => failure);
  await repost(order);
  const { open } = await until(
    () => shop.read(order.id),
    ({ open, finished }) => open.length === 3 || finished,
  );
  expect(await shop.books(order.id)).toEqual({ payments: 'do', warehouse: 'do', delivery: 'do' });
  expect(open.map(({ lastError }) => lastError)).toEqual(
    Array(3).fill(expect.stringContaining('key_conflict')),
  );
});

test('an outcome that is raised again after its retention has the same webhook-id', async () => {
  const order = anOrder();
  const eventId = `saga-event:order-${order.id}:confirmed`;
  await shop.run(order);
  await shop.client.workflow.result(eventId);
  await expire(shop.client, eventId);
  await repost(order);
  const [first, second] = await until(
    () => shop.wire.calls(order.id, 'events'),
    (calls) => calls.length === 2,
  );
  expect(second.headers['webhook-id']).toBe(first.headers['webhook-id']);
  expect(shop.wire.calls(undefined, 'events')[0].headers['webhook-id']).not.toBe(first.headers['webhook-id']);
});

test('reconciliation leaves out the orders that have expired, and no others', async () => {
  const [old, recent] = [anOrder(), anOrder()];
  await shop.run(old);
  const since = new Date();
  await shop.run(recent);
  for (const { id } of [old, recent]) await expire(shop.client, `order-${id}`);
  const lost = ({ findings }) => [...new Set(findings.map(({ orderId }) => orderId))];
  const bySince = async () =>
    JSON.parse((await shop.saga(['reconcile', '--json', '--since', since.toISOString()])).stdout);
  expect(lost(await until(bySince, ({ findings }) => findings.length > 0))).toEqual([recent.id]);

  // A day later, by the retention of this server, both have expired.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 25 * 3_600_000 });
  const later = await reconcile(shop.client, orderSaga(shop.config)).finally(vi.useRealTimers);
  expect(later).toMatchObject({ findings: [], older: 2 });
});

test('a run that cannot be decrypted fails no list, no scrape and no alert', async () => {
  const foreign = clientFor(
    loadConfig({ ...shop.env, ENCRYPTION_KEYS: `lost:${randomBytes(32).toString('base64')}` }),
  );
  await orderSagas(foreign, shop.config).start('order-foreign', [anOrder({ id: 'foreign' })]);
  await shop.handle('foreign').terminate();
  await foreign.connection.close();
  await until(
    async () =>
      (await shop.call('GET', '/orders?status=needs_attention')).body.orders?.some(
        ({ id }) => id === 'foreign',
      ),
    undefined,
    15_000,
  );
  expect((await shop.call('GET', '/metrics')).status).toBe(200);
  const [alert] = await until(
    () => shop.wire.calls('foreign', 'alerts'),
    (calls) => calls.length > 0,
  );
  expect(alert.body.open[0].lastError).toContain('unreadable');
});
