import type { WorkerPlugin } from '@temporalio/worker';
import pRetry from 'p-retry';
import { isOutage } from '../history/errors.js';
import { registerAttributes } from '../client/namespace.js';
import { libraryActivities, type EventOptions } from './activities.js';
import { writeReceipts } from './receipts.js';
import { traceSteps } from './tracing.js';
import { scheduleWatchdog } from './watchdog.js';

export interface SagaPluginOptions extends EventOptions {
  /** How often a schedule looks for terminated and stalled sagas. Default 60 s; `false` makes no schedule. */
  watchdogEveryMs?: number | false;
}

/** Makes a worker run sagas: `Worker.create({ …, plugins: [sagaPlugin()] })`. */
export function sagaPlugin({ watchdogEveryMs = 60_000, ...events }: SagaPluginOptions = {}): WorkerPlugin {
  return {
    name: 'temporal-saga',
    configureWorker: (options) => ({
      ...options,
      activities: { ...libraryActivities(events), ...options.activities },
      interceptors: {
        ...options.interceptors,
        activity: [writeReceipts, ...(options.interceptors?.activity ?? [])],
      },
    }),
    async runWorker(worker, next) {
      traceSteps(worker);
      const { client } = worker;
      if (!client) return next(worker);
      const prepare = () =>
        pRetry(
          async () => {
            await registerAttributes(client);
            if (watchdogEveryMs) await scheduleWatchdog(client, worker.options.taskQueue, watchdogEveryMs);
          },
          {
            retries: Infinity,
            factor: 1,
            shouldRetry: ({ error }) => isOutage(error) && worker.getState() === 'RUNNING',
          },
        );
      // The worker starts at once, so that it can be shut down at once.
      const running = next(worker);
      const prepared = prepare().catch(async (error: unknown) => {
        if (worker.getState() !== 'RUNNING') return;
        worker.shutdown();
        await running;
        throw error;
      });
      await Promise.all([running, prepared]);
    },
  };
}
