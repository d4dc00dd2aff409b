import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { createActivities } from '../../src/activities/index.js';
import { loadConfig } from '../../src/shop/settings.js';
import { startTemporal } from '../../src/saga/testing/index.js';
import { sagaPlugin } from '../../src/saga/worker/index.js';
import { orderSagas } from '../support/orders.js';
import { anOrder } from '../support/shop.js';
import { until } from '../support/until.js';

test("what is declared on an order's steps wins over the shop's defaults and settings", async ({
  onTestFinished,
}) => {
  const code = (await readFile('dist/workflow-bundle.js', 'utf8')).replace(
    "charge: step.undoable('charge', 'refund'),",
    "charge: step.undoable('charge', 'refund', { timeoutMs: 700 }), check: step.approval({ timeLimitMs: 86400000 }),",
  );
  const silent = createServer(() => {});
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const server = await startTemporal();
  const connection = await NativeConnection.connect({ address: server.address });
  onTestFinished(() =>
    connection
      .close()
      .then(server.stop)
      .then(() => silent.close().closeAllConnections()),
  );
  const config = loadConfig({
    PAYMENTS_URL: `http://127.0.0.1:${silent.address().port}`,
    STEP_TIMEOUT_MS: '100',
  });
  const client = new Client({ connection });
  const sagas = orderSagas(client, config);
  const worker = await Worker.create({
    ...{ connection, taskQueue: 'orders', workflowBundle: { code } },
    activities: createActivities(config),
    plugins: [sagaPlugin({ watchdogEveryMs: false })],
  });

  await sagas.start('order-1', [anOrder()]);
  const error = await worker.runUntil(until(async () => (await sagas.state('order-1')).log[0]?.error));
  expect(error.detail).toBe('payments did not answer in 700 ms');
  // No try of a step may start after the deadline.
  const { events } = await client.workflow.getHandle('order-1').fetchHistory();
  const { scheduleToCloseTimeout } = events.find(
    (event) => event.activityTaskScheduledEventAttributes,
  ).activityTaskScheduledEventAttributes;
  expect(Number(scheduleToCloseTimeout.seconds)).toBeGreaterThan(86_400);
});
