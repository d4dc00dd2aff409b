// The baseline's API and worker, with our server's settings and eager start.
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import express from 'express';
import { close, pay, recall } from './activities.js';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const connection = await NativeConnection.connect({
  address: process.env.TEMPORAL_ADDRESS,
  grpcCompression: { codec: 'none' },
});
const client = new Client({ connection });
const keyOf = ({ run, n }) => `payroll-${run}:pay:${n}`;
const worker = await Worker.create({
  connection,
  taskQueue: 'payrolls',
  workflowsPath: fileURLToPath(new URL('plain-workflows.ts', import.meta.url)),
  activities: {
    close,
    payAll: (payouts) => Promise.all(payouts.map((payout) => pay(payout, { key: keyOf(payout) }))),
    recallAll: (payouts) => Promise.all(payouts.map((input) => recall({ input, key: keyOf(input) }))),
  },
});

express()
  .post('/payrolls', express.json(), async ({ body }, response) => {
    const options = { workflowId: body.id, taskQueue: 'payrolls', args: [body], requestEagerStart: true };
    response.status(201).json(await client.workflow.execute('payrollWorkflow', options));
  })
  .listen(process.env.PORT, '127.0.0.1', () => console.log('ready'));
await worker.run();
