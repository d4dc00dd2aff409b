// An API and a worker with our validation and our HTTP activities, in one process unless a role is given.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import express from 'express';
import { createActivities } from '../../dist/activities/index.js';
import { loadConfig } from '../../dist/shop/settings.js';
import { orderSchema } from '../../dist/shop/order.js';

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const [workflowType, role] = process.argv.slice(2);
const config = loadConfig();
const address = process.env.TEMPORAL_ADDRESS;
// The other workflows are ceilings, so they get our eager start, connection and bundle. Their polls are the SDK's.
const isCeiling = workflowType !== 'plainSaga';

async function startWorker() {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const connection = await NativeConnection.connect({
    address,
    ...(isCeiling && { grpcCompression: { codec: 'none' } }),
  });
  const worker = await Worker.create({
    connection,
    taskQueue: 'orders',
    workflowsPath: beside('workflows.ts'),
    activities: createActivities(config),
    ...(isCeiling && {
      maxConcurrentWorkflowTaskExecutions: 100,
      bundlerOptions: {
        preloadModules: [beside('../../dist/saga/worker/skip-promise-stacks.js'), '@temporalio/workflow'],
      },
    }),
  });
  void worker.run();
  return connection;
}

async function startApi(workersConnection) {
  const client = new Client({ connection: workersConnection ?? (await Connection.connect({ address })) });
  const app = express().post('/orders', express.json(), async (request, response) => {
    const order = orderSchema.parse(request.body);
    const options = {
      workflowId: `order-${order.id}`,
      taskQueue: 'orders',
      args: [order],
      requestEagerStart: !!workersConnection,
    };
    response.status(201).json(await client.workflow.execute(workflowType, options));
  });
  await new Promise((resolve) => app.listen(config.PORT, '127.0.0.1', resolve));
}

const connection = role === 'api' ? undefined : await startWorker();
if (role !== 'worker') await startApi(isCeiling ? connection : undefined);
console.log('ready');
