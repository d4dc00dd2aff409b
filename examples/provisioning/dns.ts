// Stands in for another team's service: ordinary activities, on a worker without the saga plugin.
import { NativeConnection, Worker } from '@temporalio/worker';
import { currentStep } from 'temporal-saga/worker';
import { openProvider } from './provider.js';

async function createDnsActivities() {
  const dns = await openProvider('dns');
  return {
    addRecord: (host: string, target: string) => dns.create({ host, target }, currentStep()),
    removeRecord: (_host: string) => dns.remove(currentStep()),
  };
}

export type DnsActivities = Awaited<ReturnType<typeof createDnsActivities>>;

export async function withDnsWorker(address: string, use: (worker: Worker) => Promise<unknown>) {
  const connection = await NativeConnection.connect({ address });
  const worker = await Worker.create({
    connection,
    taskQueue: 'dns',
    activities: await createDnsActivities(),
  });
  await use(worker).finally(() => connection.close());
}
