import { randomInt } from 'node:crypto';
import { listen } from '../http/listen.js';

const ROW = 16;

/** Settings that put a whole stack on free ports. The one named `last` is followed by ten more free ones. */
export async function freePorts(last?: string): Promise<Record<string, string>> {
  const names = [
    'PORT',
    'EMBEDDED_TEMPORAL_PORT',
    'EMBEDDED_UI_PORT',
    'WORKER_METRICS_PORT',
    ...(last ? [last] : []),
  ];
  // Below the range from which the system hands out ports by itself.
  const first = 10_000 + randomInt(1250) * ROW;
  const tried = await Promise.allSettled(
    Array.from({ length: ROW }, async (_, index) =>
      (await listen(undefined, '127.0.0.1', first + index, ''))(),
    ),
  );
  if (tried.some(({ status }) => status === 'rejected')) return freePorts(last);
  return Object.fromEntries(names.map((name, index) => [name, `${first + index}`]));
}
