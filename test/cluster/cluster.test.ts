import pMap from 'p-map';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/common/config.js';
import { freePorts } from '../../src/common/free-ports.js';
import { shutdownSteps } from '../../src/common/process.js';
import { reconcile } from '../../src/orders/reconcile.js';
import { orderSagas } from '../../src/orders/sagas.js';
import { clientFor } from '../../src/temporal/connection.js';
import { startPart } from '../support/program.js';
import { anOrder, apiAt, modes, startBundledServices, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { startCluster } from './server.js';

const ORDERS = 600;
const PATIENCE_MS = 300_000;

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
    // Ids with a quote and a backslash, which lists must pass to PostgreSQL.
    const order = anOrder({
      id: `it's\\${number}`,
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
  const sagas = orderSagas(clientFor(config), config);
  const report = await until(
    () => reconcile(sagas, config),
    ({ checked }) => checked === ORDERS,
    PATIENCE_MS,
  );
  expect(report).toEqual({ checked: ORDERS, skipped: 0, unchecked: [], findings: [] });
  expect(await surviving.shop.listed('needs_attention')).toEqual([]);
  expect(surviving.worker.output).not.toContain('Short retention');
});
