// An API and a worker in one process, as ours are, with our validation and our HTTP activities.
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import express from 'express';
import { createActivities } from '../../dist/activities/index.js';
import { loadConfig } from '../../dist/shop/settings.js';
import { orderSchema } from '../../dist/shop/order.js';

const beside = (path) => fileURLToPath(new URL(path, import.meta.url));
const [workflowType] = process.argv.slice(2);
const config = loadConfig();
const address = process.env.TEMPORAL_ADDRESS;
// The empty workflow is the ceiling, so it gets every advantage that ours has.
const isCeiling = workflowType === 'emptyWorkflow';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const connection = await NativeConnection.connect({
  address,
  ...(isCeiling && { grpcCompression: { codec: 'none' } }),
});
const client = new Client({ connection: isCeiling ? connection : await Connection.connect({ address }) });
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

express()
  .post('/orders', express.json(), async (request, response) => {
    const order = orderSchema.parse(request.body);
    const options = {
      workflowId: `order-${order.id}`,
      taskQueue: 'orders',
      args: [order],
      requestEagerStart: isCeiling,
    };
    response.status(201).json(await client.workflow.execute(workflowType, options));
  })
  .listen(config.PORT, '127.0.0.1', () => console.log('ready'));
await worker.run();
