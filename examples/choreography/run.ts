import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { startTemporal } from 'temporal-saga/testing';
import { activities, booksOf, type Order } from './shop.js';

const orders: Order[] = [
  { id: '1041', sku: 'headphones', city: 'Sofia' },
  { id: '1042', sku: 'headphones', city: 'Varna' },
  { id: '1043', sku: 'charger', city: 'Vidin' },
];

// Two of the orders are refused on purpose, and the SDK would warn of each.
Runtime.install({ logger: new DefaultLogger('ERROR') });

const server = await startTemporal();
const connection = await NativeConnection.connect({ address: server.address });
const client = new Client({ connection });
const taskQueue = 'events';
const workflowsPath = fileURLToPath(new URL('workflow.ts', import.meta.url));
const worker = await Worker.create({ connection, taskQueue, workflowsPath, activities });

await worker.runUntil(async () => {
  for (const order of orders) {
    const events: string[] = await client.workflow.execute('OrderPlaced', {
      workflowId: order.id,
      taskQueue,
      args: [order],
    });
    console.log(`${order.id}: ${events.join(' → ')}\n  books: ${JSON.stringify(booksOf(order.id))}`);
  }
});
await connection.close();
await server.stop();
