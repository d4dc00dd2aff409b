import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { SagaClient } from 'temporal-saga/client';
import { startTemporal } from 'temporal-saga/testing';
import { sagaPlugin } from 'temporal-saga/worker';

export const taskQueue = 'examples';

export const workflowsOf = (example: string) =>
  fileURLToPath(new URL(`../../examples/${example}/workflow.ts`, import.meta.url));

export async function createWorker(address: string, workflowsPath: string, activities: object) {
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath,
    activities,
    plugins: [sagaPlugin({ watchdogEveryMs: false })],
  });
  return { worker, connection };
}

/** Starts a Temporal server and a worker for an example. */
export async function startExample(workflowsPath: string, activities: object) {
  const server = await startTemporal();
  const { worker, connection } = await createWorker(server.address, workflowsPath, activities);
  const running = worker.run();
  const client = new Client({ connection });
  return {
    client,
    address: server.address,
    sagas: (workflowType: string, policy = {}) =>
      new SagaClient(client, { workflowType, taskQueue, policy: { retryIntervalMs: 50, ...policy } }),
    async stop() {
      worker.shutdown();
      await running;
      await connection.close();
      await server.stop();
    },
  };
}
