import { randomInt } from 'node:crypto';
import { serviceNames } from './endpoints.js';
import { listen } from './listen.js';

/** Settings that put a whole stack on free ports. The services need a row of them. */
export async function freePorts(): Promise<Record<string, string>> {
  const names = [
    'PORT',
    'EMBEDDED_TEMPORAL_PORT',
    'EMBEDDED_UI_PORT',
    'WORKER_METRICS_PORT',
    'SERVICES_PORT',
  ];
  // Below the range from which the system hands out ports by itself.
  const first = 10_000 + randomInt(2000) * 10;
  const row = Array.from({ length: names.length + serviceNames.length - 1 }, (_, index) => first + index);
  const tried = await Promise.allSettled(
    row.map(async (port) => (await listen(undefined, '127.0.0.1', port, ''))()),
  );
  if (tried.some(({ status }) => status === 'rejected')) return freePorts();
  return Object.fromEntries(names.map((name, index) => [name, `${first + index}`]));
}
