import type { BundlerPlugin, WorkerPlugin } from '@temporalio/worker';
import pRetry from 'p-retry';
import { isOutage } from '../history/errors.js';
import { registerAttributes } from '../client/namespace.js';
import { libraryActivities, type EventOptions } from './activities.js';
import { Breakers } from './breaker.js';
import { preloadModules } from './preload.js';
import { writeReceipts } from './receipts.js';
import { traceSteps } from './tracing.js';
import { Watchdog } from './watchdog.js';

const PASS_ON_MS = 5000;

export interface SagaPluginOptions extends EventOptions {
  /** How often the worker looks for terminated and stalled sagas. Default 60 s; `false` for never. */
  watchdogEveryMs?: number | false;
  /** `false`: new sagas begin even while a step that they need is down, and no outage is reported. */
  breaker?: boolean;
  /** `true`: the Web UI's Call Stack tab works for this bundle's workflows, at a third more CPU for each. */
  callStacks?: boolean;
}

/** Makes a worker run sagas: `Worker.create({ …, plugins: [sagaPlugin()] })`. Give it to `bundleWorkflowCode` too. */
export function sagaPlugin({
  watchdogEveryMs = 60_000,
  breaker = true,
  callStacks = false,
  ...events
}: SagaPluginOptions = {}): WorkerPlugin & BundlerPlugin {
  const breakers = breaker ? new Breakers() : undefined;
  return {
    name: 'temporal-saga',
    configureBundler: (options) => ({
      ...options,
      preloadModules: [...preloadModules(callStacks), ...(options.preloadModules ?? [])],
    }),
    configureWorker: (options) => ({
      ...options,
      activities: { ...libraryActivities(events, breakers), ...options.activities },
      interceptors: {
        ...options.interceptors,
        activity: [writeReceipts(breakers), ...(options.interceptors?.activity ?? [])],
      },
    }),
    async runWorker(worker, next) {
      traceSteps(worker);
      const { client } = worker;
      if (!client) return next(worker);
      const stopped = new AbortController();
      const prepare = async () => {
        await pRetry(() => registerAttributes(client), {
          retries: Infinity,
          factor: 1,
          shouldRetry: ({ error }) => isOutage(error) && worker.getState() === 'RUNNING',
        });
        // Imported here, since an API that shares its activities' modules needs none of the worker's SDK.
        const { logger } = (await import('@temporalio/worker')).Runtime.instance();
        if (watchdogEveryMs)
          void new Watchdog(client, worker.options.taskQueue, logger).keepWatch(
            watchdogEveryMs,
            stopped.signal,
          );
      };
      // The worker starts at once, so that it can be shut down at once.
      const running = next(worker).finally(() => {
        stopped.abort();
        const passOn = async () => breakers?.passOn(worker.options.namespace, worker.options.taskQueue);
        return client.withDeadline(Date.now() + PASS_ON_MS, passOn);
      });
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
