import pMap from 'p-map';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/shop/settings.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { reconcile } from '../../src/saga/client/index.js';
import { clientFor, freePorts, orderSaga, orderSagas } from '../support/orders.js';
import { startPart } from '../support/program.js';
import {
  anOrder,
  apiAt,
  booksOf,
  modes,
  startBundledServices,
  toVidin,
  withAllSteps,
} from '../support/shop.js';
import { until } from '../support/until.js';
import { startCluster } from './server.js';

const ORDERS = 600;
const PATIENCE_MS = 300_000;

/** Ids that a query to PostgreSQL cannot hold as they are. */
const awkwardId = (number) =>
  [`why?${number}`, `"${number}"`, `it's\\${number}`, `${number}'`, `${number}`][number % 5];

test('an API and a worker are killed and PostgreSQL restarts under load: nothing is lost or doubled', async ({
  onTestFinished,
}) => {
  const { onStop, stop } = shutdownSteps();
  onTestFinished(stop);
  const [{ address, postgres }, services] = await Promise.all([startCluster(onStop), startBundledServices()]);
  onStop(services.stop);
  const env = { ...services.config.env, TEMPORAL_ADDRESS: address };

  // One pair in each mode, as in the middle of a change of that setting.
  const [doomed, surviving] = await pMap(modes, async (SAGA_MODE) => {
    const { PORT } = await freePorts();
    const [api, worker] = await pMap(['api', 'worker'], (part) =>
      startPart(part, { ...env, PORT, SAGA_MODE }),
    );
    onStop(() => Promise.all([api.stop('SIGKILL'), worker.stop('SIGKILL')]));
    const shop = apiAt(`http://127.0.0.1:${PORT}`);
    await until(async () => (await shop.call('GET', '/readyz')).status === 200, undefined, PATIENCE_MS);
    return { api, worker, shop };
  });

  const ends = [];
  async function place(number) {
    const order = anOrder({
      id: awkwardId(number),
      ...(number % 4 === 0 && toVidin),
      ...(number % 3 === 0 && withAllSteps),
    });
    let turn = number % 5;
    const ask = () => [doomed, surviving][turn++ % 2].shop.place(order, 20).catch(() => ({}));
    ends.push((await until(ask, ({ body }) => body?.finished, PATIENCE_MS)).body.status);
  }
  async function disturb() {
    const after = (count) => until(() => ends.length >= count, undefined, PATIENCE_MS);
    await after(ORDERS / 4);
    await Promise.all([doomed.api.stop('SIGKILL'), doomed.worker.stop('SIGKILL')]);
    await after(ORDERS / 2);
    await postgres.restart();
  }
  await Promise.all([pMap(Array(ORDERS).keys(), place, { concurrency: 30 }), disturb()]);

  expect(ends.filter((status) => status === 'confirmed')).toHaveLength(ORDERS * 0.75);
  const config = loadConfig(env);
  const client = clientFor(config);
  const sagas = orderSagas(client, config);
  const report = await until(
    () => reconcile(client, orderSaga(config)),
    ({ checked }) => checked === ORDERS,
    PATIENCE_MS,
  );
  expect(report).toEqual({ checked: ORDERS, skipped: 0, unchecked: [], findings: [] });
  expect(await surviving.shop.listed('needs_attention')).toEqual([]);

  const { shop } = surviving;
  const order = anOrder({ id: `?"\\'` });
  const bookings = apiAt(config.services.delivery.base);
  await bookings.call('PUT', `/faults/${encodeURIComponent(order.id)}`, { kind: 'lose_reply' });
  await shop.place(order);
  await until(async () => (await shop.read(order.id)).log[2]?.error);
  await client.workflow.getHandle(`order-${order.id}`).terminate();
  await until(async () => (await shop.listed('needs_attention')).includes(order.id));
  expect((await shop.call('GET', '/metrics')).body).toContain('orders_needing_attention 1');
  expect((await shop.act(order.id, 'retry')).status).toBe(202);
  await shop.finishes(order.id);
  const undone = { payments: 'do undo', warehouse: 'do undo', delivery: 'do undo' };
  expect(await booksOf(config, order.id)).toEqual(undone);
  await until(async () => (await shop.listed('needs_attention')).length === 0);

  const slow = anOrder({ paymentMethod: 'pm_slow' });
  await shop.place(slow);
  await until(async () => (await sagas.countWaiting()) === 1);
  expect([await sagas.countInFlight(), await sagas.count({ busy: true })]).toEqual([1, 0]);
  expect((await shop.finishes(slow.id)).status).toBe('confirmed');

  // Started again by hand, a finished order must find its first run through a query, and do nothing.
  const again = anOrder({ id: awkwardId(5), ...withAllSteps });
  const options = { workflowId: `order-${again.id}`, taskQueue: 'orders', args: [again] };
  expect((await client.workflow.execute('orderWorkflow', options)).log).toHaveLength(3);
  const allListed = async () => {
    const ids = [];
    for await (const { id } of sagas.all()) ids.push(id);
    return ids;
  };
  expect(new Set(await until(allListed, (ids) => ids.length === ORDERS + 2)).size).toBe(ORDERS + 2);
  expect(surviving.worker.output).not.toContain('Short retention');
});
