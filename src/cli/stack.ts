import { join } from 'node:path';
import { assertSafeToListen } from '../api/access.js';
import { startApi } from '../api/start.js';
import type { Config } from '../common/config.js';
import { serviceNames } from '../common/endpoints.js';
import { listen, urlOf } from '../common/listen.js';
import { SetupError, type OnStop } from '../common/process.js';
import { orderSagas } from '../orders/sagas.js';
import { quickServer } from '../saga/testing/server-tuning.js';
import { startTemporal } from '../saga/testing/temporal-server.js';
import { startServices } from '../services/start.js';
import { workflowBundle } from '../temporal/bundle.js';
import { clientFor, temporalSettings } from '../temporal/connection.js';
import { assertKeysFit } from '../temporal/key-check.js';
import { unlessUnreachable } from '../temporal/outage.js';
import { setRetention, warnOfShortRetention } from '../temporal/retention.js';
import { installRuntime } from '../temporal/runtime.js';
import { connectWorker, startWorker } from '../temporal/worker.js';
import { claimDataFolder } from './data-folder.js';

/** Starts everything in this process, and Temporal beside it unless an address is set. */
export async function startStack(config: Config, onStop: OnStop) {
  assertSafeToListen(config);
  const bundled = serviceNames.filter((name) => config.services[name].bundled);
  const { external } = temporalSettings(config);
  const trouble =
    external && bundled.length === 0 ? undefined : await claimDataFolder(config.DATA_DIR, onStop);
  await assertFree(config.HOST, config.PORT, 'PORT');
  if (bundled.length > 0) await startServices(config, onStop, bundled);

  const bundle = workflowBundle(config);
  const [server] = await Promise.all([external ? undefined : startEmbedded(config, onStop), bundle]);
  const metricsUrl = await installRuntime(config);
  const connection = await connectWorker(config, onStop);
  const client = clientFor(config, connection);
  await (external ? warnOfShortRetention : setRetention)(client, config.RETENTION_DAYS);
  await Promise.all([
    unlessUnreachable(orderSagas(client, config).prepare(), 10_000),
    assertKeysFit(client, config),
  ]);

  const { running } = await startWorker(config, onStop, connection, bundle);
  const { url } = await startApi(config, onStop, client, { metricsUrl, trouble });
  const serverDied = server?.exited.then(() =>
    Promise.reject(new SetupError('The Temporal server has stopped')),
  );
  return { url, bundled, running: Promise.race([running, serverDied ?? running]) };
}

async function startEmbedded(config: Config, onStop: OnStop) {
  await assertFree('127.0.0.1', config.EMBEDDED_TEMPORAL_PORT, 'EMBEDDED_TEMPORAL_PORT');
  await assertFree('127.0.0.1', config.EMBEDDED_UI_PORT, 'EMBEDDED_UI_PORT');
  const codec = config.ENCRYPTION_KEYS
    ? ['--ui-codec-endpoint', `${urlOf(config.HOST, config.PORT)}/codec`]
    : [];
  const server = await startTemporal({
    port: config.EMBEDDED_TEMPORAL_PORT,
    uiPort: config.EMBEDDED_UI_PORT,
    file: join(config.DATA_DIR, 'temporal.db'),
    tuning: quickServer,
    extraArgs: ['--namespace', temporalSettings(config).namespace, ...codec],
  }).catch((error: Error) => {
    throw new SetupError(error.message);
  });
  onStop(server.stop);
  return server;
}

async function assertFree(host: string, port: number, setting: string) {
  const close = await listen(undefined, host, port, setting);
  await close();
}
