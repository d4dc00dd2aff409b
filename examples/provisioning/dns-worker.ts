import { loadSettings } from 'temporal-saga/app';
import { withDnsWorker } from './dns.js';

const address = process.env.TEMPORAL_ADDRESS ?? `127.0.0.1:${loadSettings().EMBEDDED_TEMPORAL_PORT}`;

await withDnsWorker(address, (worker) => {
  console.log('The DNS worker is ready');
  return worker.run();
});
