import { fileURLToPath } from 'node:url';
import { NativeConnection } from '@temporalio/worker';
import { afterAll, expect, test } from 'vitest';
import { configure } from '../../src/saga/app/app.js';
import { defineApp, loadSettings } from '../../src/saga/app/index.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { startWorkers } from '../../src/saga/app/worker.js';
import { bundleOf, startLab } from '../library/lab.js';

const [lab, bundle] = await Promise.all([startLab(), bundleOf('outages.ts')]);
const connection = await NativeConnection.connect({ address: lab.address });
afterAll(() => connection.close().then(lab.stop));

test.for([
  ['tuner', { tuner: { tunerOptions: { targetCpuUsage: 0.99, targetMemoryUsage: 0.99 } } }],
  ['slots', { maxConcurrentWorkflowTaskExecutions: 2 }],
  ['cache', { maxCachedWorkflows: 0 }],
  ['polls', { workflowTaskPollerBehavior: { type: 'autoscaling' } }],
])(
  "an app's worker runs sagas with its user's own %s",
  async ([taskQueue, workerOptions], { onTestFinished }) => {
    const definition = defineApp({
      workflowsPath: fileURLToPath(new URL('../library/sagas/outages.ts', import.meta.url)),
      activities: lab.activities,
      sagas: [{ name: 'wide', workflowType: 'wide', taskQueue }],
      workerOptions,
    });
    const { onStop, stop } = shutdownSteps();
    onTestFinished(stop);
    await startWorkers(configure(definition, loadSettings({})), onStop, connection, bundle);

    const run = lab.saga('wide', {}, { taskQueue });
    await run.start(2);
    expect([(await run.end()).status, await run.books('b:0', 'b:1')]).toEqual(['confirmed', ['do', 'do']]);
  },
);
