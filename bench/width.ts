// Times everything but the placing of orders, with few and with many stored, and with small and large ones.
import { join } from 'node:path';
import { execa } from 'execa';
import Database from 'libsql';
import { createActivities } from '../src/activities/index.js';
import { shutdownSteps } from '../src/saga/app/process.js';
import { orderIdOf } from '../src/shop/names.js';
import { exploreFaults } from '../src/saga/testing/index.js';
import { steps } from '../src/workflows/order.js';
import { freePorts } from '../test/support/orders.js';
import { cleanEnv, startProgram } from '../test/support/program.js';
import {
  anOrder,
  apiAt,
  scratchFolder,
  startBundledServices,
  toVidin,
  withAllSteps,
} from '../test/support/shop.js';
import { until } from '../test/support/until.js';
import { placeOrders, time } from './load.js';
import { compare } from './report.js';
import '../test/support/quiet.js';

const { onStop, stop } = shutdownSteps();
const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onStop), SAGA_MODE: 'express' };
const api = apiAt(`http://127.0.0.1:${env.PORT}`);
const saga = (...args) =>
  execa(process.execPath, ['dist/cli.js', ...args], { env: { ...cleanEnv, ...env }, extendEnv: false });
const get = (path) => api.call('GET', path);
let stack = await startProgram(['npm', 'start'], env);
onStop(() => stack.stop());

// So that there is something to replay, to count and to list.
for (let stuck = 0; stuck < 20; stuck++) {
  const order = anOrder(toVidin);
  await apiAt(`http://127.0.0.1:${env.SERVICES_PORT}`).call('PUT', `/faults/${order.id}`, {
    action: 'undo',
    kind: 'refuse',
  });
  await api.place(order);
}

const ids = [];
async function withStored(count) {
  const more = count - ids.length;
  ids.push(
    ...(
      await placeOrders(api.url, { clients: 32, count: more * 0.05, changes: toVidin, status: 'cancelled' })
    ).ids,
  );
  ids.push(...(await placeOrders(api.url, { clients: 32, count: more * 0.95 })).ids);
  await until(async () => (await api.listed('pending')).length === 0);
  await stack.stop();
  const startUp = await time(async () => void (stack = await startProgram(['npm', 'start'], env)));
  // First, so that the timers left by the last orders have fired before the short requests are timed.
  const commands = {
    '`saga list`': await time(() => saga('list'), 3),
    '`saga show`': await time((index) => saga('show', ids[index]), 3),
    Reconcile: await time(() => saga('reconcile')),
    'Replay the 20 open runs': await time(() => saga('replay')),
  };
  await time((index) => get(`/orders/${ids[index % 20]}`), 3000);
  return {
    'Read an order': await time((index) => get(`/orders/${ids[(index * 7919) % ids.length]}`), 300),
    'List a page of 50': await time(() => get('/orders'), 60),
    'List a page of cancelled orders': await time(() => get('/orders?status=cancelled'), 60),
    'List the 20 that need attention': await time(() => get('/orders?status=needs_attention'), 60),
    'Open an order in the console': await time(
      (index) => get(`/console/data/orders/page?id=${ids[index]}`),
      60,
    ),
    'Scrape `/metrics`': await time(() => get('/metrics'), 20),
    ...commands,
    '`npm start`, until ready': startUp,
  };
}

async function withItems(count) {
  const items = Array.from({ length: count }, () => ({ sku: 'mug', quantity: 1 }));
  const { p50, ids } = await placeOrders(api.url, { clients: 1, count: 100, changes: { items } });
  const services = await startBundledServices();
  onStop(services.stop);
  const explore = () =>
    exploreFaults({
      ...{
        workflowBundle: { codePath: 'dist/workflow-bundle.js' },
        workflowType: 'orderWorkflow',
        idPrefix: 'order-',
        steps,
      },
      activities: createActivities(services.config),
      inputs: [(id) => [anOrder({ id: orderIdOf(id), items, ...withAllSteps })]],
      check() {},
    });
  return {
    'Place an order, express mode': p50,
    'Read an order': await time((index) => get(`/orders/${ids[index]}`), ids.length),
    'Explore the order saga': await time(explore),
  };
}

/** To place so many would take an hour, so the finished orders' rows in Temporal's list are copied. */
async function withListed(copies) {
  await stack.stop();
  const database = new Database(join(env.DATA_DIR, 'temporal.db'));
  const columns = database
    .prepare("SELECT name FROM pragma_table_info('executions_visibility')")
    .pluck()
    .all();
  const values = columns.map((name) => (/^(run|workflow)_id$/.test(name) ? `${name} || '-' || copy` : name));
  database.exec(`WITH RECURSIVE copies (copy) AS (SELECT 0 UNION SELECT copy + 1 FROM copies WHERE copy < ${copies})
    INSERT INTO executions_visibility (${columns}) SELECT ${values} FROM copies, executions_visibility
    WHERE copy > 0 AND status = 2`);
  database.close();
  stack = await startProgram(['npm', 'start'], env);
  return {
    'List a page of 50': await time(() => get('/orders'), 60),
    'List the 20 that need attention': await time(() => get('/orders?status=needs_attention'), 60),
    'Scrape `/metrics`': await time(() => get('/metrics'), 20),
    'Search in the console': await time((index) => get(`/console/data/orders/search?text=${ids[index]}`), 9),
  };
}

try {
  compare('Milliseconds', {
    '1,000 stored': await withStored(1000),
    '10,000 stored': await withStored(10_000),
  });
  compare('Milliseconds', { '1 item': await withItems(1), '200 items': await withItems(200) });
  compare('Milliseconds', { '10,000 listed': await withListed(0), '200,000 listed': await withListed(19) });
} finally {
  await stop();
}
