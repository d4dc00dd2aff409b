import { join } from 'node:path';
import { loadConfig } from '../src/shop/settings.js';
import { embeddedServer } from '../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../src/saga/app/server/temporal-server.js';
import { clientFor, freePorts } from '../test/support/orders.js';
import { startProgram } from '../test/support/program.js';
import { scratchFolder } from '../test/support/shop.js';

// Contenders idle between their turns. V8 would then drop its optimised code, and spend the next turn remaking it.
const node = [process.execPath, '--no-memory-reducer'];

/** A Temporal server on a durable file, the services in a process of their own, and the programs of API and worker. */
export async function startContender({ programs, tuned = true, mode = undefined }, onStop) {
  const base = { ...(await freePorts()), DATA_DIR: await scratchFolder(onStop) };
  const temporal = await startTemporal({
    file: join(base.DATA_DIR, 'temporal.db'),
    tuning: tuned ? embeddedServer : { settings: {}, pragmas: [], env: {} },
  });
  onStop(temporal.stop);
  const services = await startProgram([...node, 'dist/services.js'], base);
  onStop(() => services.stop('SIGKILL'));

  const urls = Object.entries(loadConfig(base).services).map(([name, { base }]) => [
    `${name.toUpperCase()}_URL`,
    base,
  ]);
  const env = { ...base, ...Object.fromEntries(urls), TEMPORAL_ADDRESS: temporal.address, SAGA_MODE: mode };
  const apps = [];
  onStop(() => Promise.all(apps.map((app) => app.stop('SIGKILL'))));
  for (const program of programs) apps.push(await startProgram([...node, ...program.split(' ')], env));

  const client = clientFor(loadConfig(env));
  onStop(() => client.connection.close());
  return {
    url: `http://127.0.0.1:${base.PORT}`,
    env,
    client,
    pids: { temporal: [temporal.pid], node: apps.map(({ pid }) => pid), services: [services.pid] },
  };
}
