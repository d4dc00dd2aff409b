// Times everything but the placing of orders, with few and with many stored, and with small and large ones.
import { execa } from 'execa';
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

try {
  compare('Milliseconds', {
    '1,000 stored': await withStored(1000),
    '10,000 stored': await withStored(10_000),
  });
  compare('Milliseconds', { '1 item': await withItems(1), '200 items': await withItems(200) });
} finally {
  await stop();
}
