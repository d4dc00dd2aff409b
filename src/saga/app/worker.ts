import { NativeConnection, Worker, type WorkflowBundleOption } from '@temporalio/worker';
import pRetry from 'p-retry';
import { sagaPlugin } from '../worker/plugin.js';
import { webhookSender } from '../worker/webhooks.js';
import type { App } from './app.js';
import { assertActivitiesExist, assertWorkflowsExist } from './code-check.js';
import { proxyTo, temporalSettings } from './connection.js';
import { log } from './log.js';
import type { OnStop } from './process.js';
import type { Settings } from './settings.js';
import { workerTuning } from './worker-tuning.js';

/** Connects, however long Temporal takes to come up. */
export async function connectWorker(settings: Settings, onStop: OnStop): Promise<NativeConnection> {
  const { connectionOptions } = temporalSettings(settings);
  const { address } = connectionOptions;
  // Payloads are small, and gzip would cost more than it saves.
  const connect = () =>
    NativeConnection.connect({
      ...connectionOptions,
      proxy: proxyTo(address),
      grpcCompression: { codec: 'none' },
    });
  const connection = await pRetry(connect, {
    retries: Infinity,
    factor: 1,
    onFailedAttempt: ({ error }) => log.warn({ address, cause: error.message }, 'Waiting for Temporal'),
  });
  onStop(() => connection.close());
  return connection;
}

/** Starts a worker for each task queue. `running` rejects if one dies. */
export async function startWorkers(
  app: App,
  onStop: OnStop,
  connection: NativeConnection,
  workflowBundle: WorkflowBundleOption,
) {
  const { settings, dataConverter } = app;
  const { plugins = [], bundlerOptions, interceptors, ...given } = app.workerOptions ?? {};
  const activities = typeof app.activities === 'function' ? await app.activities({ onStop }) : app.activities;
  assertWorkflowsExist(app.sagas, workflowBundle);
  assertActivitiesExist(app.sagas, activities, app.taskQueues);
  const onEvent = webhookSender({
    sagas: app.sagas,
    alertUrl: settings.ALERT_WEBHOOK_URL,
    eventUrl: settings.EVENT_WEBHOOK_URL,
    secret: settings.WEBHOOK_SECRET,
  });
  const plugin = sagaPlugin({
    onEvent,
    outcomeEvents: !!settings.EVENT_WEBHOOK_URL,
    watchdogEveryMs: settings.WATCHDOG_INTERVAL_MS,
  });

  const [workers, runs]: [Worker[], Promise<void>[]] = [[], []];
  onStop(async () => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.allSettled(runs);
  });
  for (const taskQueue of app.taskQueues) {
    const sagas = app.sagas.filter((saga) => saga.taskQueue === taskQueue);
    const worker = await Worker.create({
      connection,
      taskQueue,
      workflowBundle,
      activities,
      dataConverter,
      namespace: temporalSettings(settings).namespace,
      plugins: [plugin, ...plugins],
      // Those of workflows are in the bundle.
      interceptors: { ...interceptors, workflowModules: [] },
      ...workerTuning(sagas, given),
      ...given,
    });
    const running = worker.run();
    // Its failure is reported once the other workers have started.
    running.catch(() => {});
    workers.push(worker);
    runs.push(running);
  }
  return { running: Promise.all(runs) };
}
