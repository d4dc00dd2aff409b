import { join } from 'node:path';
import { registerAttributes } from '../client/namespace.js';
import { unlessUnreachable } from '../history/errors.js';
import { listen } from '../http/listen.js';
import { SetupError } from '../model/setup-error.js';
import { urlOf } from '../service/address.js';
import { routerSettings, startApi } from './api.js';
import type { App } from './app.js';
import { workflowBundle } from './bundle.js';
import { clientFor, temporalSettings } from './connection.js';
import { claimDataFolder } from './data-folder.js';
import { assertKeysFit } from './key-check.js';
import type { OnStop } from './process.js';
import { setRetention, warnOfShortRetention } from './retention.js';
import { installRuntime } from './runtime.js';
import { embeddedServer } from './server/server-tuning.js';
import { startTemporal } from './server/temporal-server.js';
import type { Settings } from './settings.js';
import { connectWorker, startWorkers } from './worker.js';

/** Starts the workers and the API in this process, and Temporal beside it unless an address is set. */
export async function startStack(app: App, onStop: OnStop) {
  const { settings } = app;
  const { external } = temporalSettings(settings);
  // Mistakes are found before anything slow has started.
  routerSettings(settings);
  const trouble = external && !app.alongside ? undefined : await claimDataFolder(settings.DATA_DIR, onStop);
  await assertFree(settings.HOST, settings.PORT, 'PORT');
  const alongside = await app.alongside?.({ onStop });

  const [server, bundle] = await Promise.all([
    external ? undefined : startEmbedded(settings, onStop),
    workflowBundle(app),
  ]);
  const metricsUrl = await installRuntime(settings.WORKER_METRICS_HOST, settings.WORKER_METRICS_PORT);
  const connection = await connectWorker(settings, onStop);
  const client = clientFor(settings, app.dataConverter, connection);
  await (external ? warnOfShortRetention : setRetention)(client, settings.RETENTION_DAYS);
  await Promise.all([
    unlessUnreachable(registerAttributes(client), 10_000),
    assertKeysFit(client, app.taskQueues, settings.ENCRYPTION_KEYS),
  ]);

  const { running } = await startWorkers(app, onStop, connection, bundle);
  const moreMetrics = async () => (await fetch(metricsUrl)).text();
  const url = await startApi(app, onStop, client, { eagerStart: true, trouble, moreMetrics });
  const serverDied = server?.exited.then(() =>
    Promise.reject(new SetupError('The Temporal server has stopped')),
  );
  return { url, ...alongside, running: Promise.race([running, serverDied ?? running]) };
}

async function startEmbedded(settings: Settings, onStop: OnStop) {
  await assertFree('127.0.0.1', settings.EMBEDDED_TEMPORAL_PORT, 'EMBEDDED_TEMPORAL_PORT');
  await assertFree('127.0.0.1', settings.EMBEDDED_UI_PORT, 'EMBEDDED_UI_PORT');
  const codec = settings.ENCRYPTION_KEYS
    ? ['--ui-codec-endpoint', `${urlOf(settings.HOST, settings.PORT)}/codec`]
    : [];
  const server = await startTemporal({
    port: settings.EMBEDDED_TEMPORAL_PORT,
    uiPort: settings.EMBEDDED_UI_PORT,
    file: join(settings.DATA_DIR, 'temporal.db'),
    tuning: embeddedServer,
    extraArgs: ['--namespace', temporalSettings(settings).namespace, ...codec],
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
