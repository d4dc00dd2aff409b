import { setTimeout } from 'node:timers/promises';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from '../activities/index.js';
import { webhookSender } from '../activities/webhooks.js';
import type { Config } from '../common/config.js';
import { serviceNames } from '../common/endpoints.js';
import { log } from '../common/log.js';
import type { OnStop } from '../common/process.js';
import { TASK_QUEUE } from '../orders/names.js';
import { longestTryMs } from '../orders/sagas.js';
import { sagaPlugin } from '../saga/worker/index.js';
import { workflowBundle } from './bundle.js';
import { proxyTo, temporalSettings } from './connection.js';
import { dataConverterFor } from './encryption.js';

/** Connects, however long Temporal takes to come up. */
export async function connectWorker(config: Config, onStop: OnStop): Promise<NativeConnection> {
  const { connectionOptions } = temporalSettings(config);
  for (; ; await setTimeout(1000)) {
    try {
      // Payloads are small, and gzip would cost more than it saves.
      const connection = await NativeConnection.connect({
        ...connectionOptions,
        proxy: proxyTo(connectionOptions.address),
        grpcCompression: { codec: 'none' },
      });
      onStop(() => connection.close());
      return connection;
    } catch (error) {
      log.warn(
        { address: connectionOptions.address, cause: (error as Error).message },
        'Waiting for Temporal',
      );
    }
  }
}

/** Starts the worker. `running` rejects if it dies. */
export async function startWorker(
  config: Config,
  onStop: OnStop,
  connection: NativeConnection,
  bundle = workflowBundle(config),
) {
  // As many as the services' clients let through, and as many again for webhooks.
  const activitySlots = config.MAX_OPEN_ORDERS * (serviceNames.length + 1);
  const worker = await Worker.create({
    connection,
    namespace: temporalSettings(config).namespace,
    taskQueue: TASK_QUEUE,
    workflowBundle: await bundle,
    activities: createActivities(config),
    dataConverter: dataConverterFor(config),
    plugins: [
      sagaPlugin({
        onEvent: webhookSender(config),
        outcomeEvents: config.policy.outcomeEvents,
        watchdogEveryMs: config.WATCHDOG_INTERVAL_MS,
      }),
    ],
    maxConcurrentActivityTaskExecutions: activitySlots,
    maxConcurrentLocalActivityExecutions: activitySlots,
    maxConcurrentWorkflowTaskExecutions: 100,
    maxCachedWorkflows: 1500,
    // How long a dead worker's orders wait before another takes them.
    stickyQueueScheduleToStartTimeout: '2s',
    shutdownGraceTime: longestTryMs(config),
  });
  const running = worker.run();
  onStop(async () => {
    if (worker.getState() === 'RUNNING') worker.shutdown();
    await running.catch(() => {});
  });
  return { running };
}
