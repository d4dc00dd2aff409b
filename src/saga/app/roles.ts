// What each long-running command starts.
import { withNames } from '../client/definition.js';
import { withEncryption } from '../client/encryption.js';
import { registerAttributes } from '../client/namespace.js';
import { routerSettings, startApi } from './api.js';
import { configure } from './app.js';
import { banner } from './banner.js';
import { clientFor } from './connection.js';
import { startConsole } from './console.js';
import type { AppDefinition } from './define.js';
import { assertKeysFit } from './key-check.js';
import { log } from './log.js';
import type { OnStop } from './process.js';
import { warnOfShortRetention } from './retention.js';
import { withSettings, type Settings } from './settings.js';

// The worker's half of the SDK is slow to load, and an API needs none of it.
const workerParts = () => Promise.all([import('./runtime.js'), import('./worker.js'), import('./bundle.js')]);

export async function start(definition: AppDefinition, settings: Settings, onStop: OnStop) {
  const app = configure(definition, settings);
  const stack = await (await import('./stack.js')).startStack(app, onStop);
  console.log(banner(app, stack));
  await stack.running;
}

export async function api(definition: AppDefinition, settings: Settings, onStop: OnStop) {
  const app = configure(definition, settings);
  routerSettings(settings);
  const client = clientFor(settings, app.dataConverter);
  await assertKeysFit(client, app.taskQueues, settings.ENCRYPTION_KEYS);
  log.info({ url: await startApi(app, onStop, client) }, 'API ready');
  // It answers 503 while Temporal is away, and registers the attributes with the first saga.
  await Promise.all([
    registerAttributes(client),
    warnOfShortRetention(client, settings.RETENTION_DAYS),
  ]).catch((error: Error) => log.warn({ cause: error.message }, 'Temporal is not ready for sagas'));
}

export async function worker(definition: AppDefinition, settings: Settings, onStop: OnStop) {
  const app = configure(definition, settings);
  const [{ installRuntime }, { connectWorker, startWorkers }, { workflowBundle }] = await workerParts();
  const metricsUrl = await installRuntime(settings.WORKER_METRICS_HOST, settings.WORKER_METRICS_PORT);
  const connection = await connectWorker(settings, onStop);
  const client = clientFor(settings, app.dataConverter, connection);
  await assertKeysFit(client, app.taskQueues, settings.ENCRYPTION_KEYS);
  await warnOfShortRetention(client, settings.RETENTION_DAYS);
  const { running } = await startWorkers(app, onStop, connection, await workflowBundle(app));
  log.info({ metricsUrl }, 'Worker ready');
  await running;
}

export async function consoleAlone(
  definition: AppDefinition | undefined,
  settings: Settings,
  onStop: OnStop,
) {
  const client = clientFor(settings, withEncryption(settings.ENCRYPTION_KEYS, definition?.dataConverter));
  const { url, names } = await startConsole(
    settings,
    onStop,
    client,
    definition?.sagas.map((saga) => withSettings(withNames(saga), settings)),
  );
  console.log(
    `The console is ready at ${url}. Sagas: ${names.join(', ') || 'none found yet'}. Ctrl-C stops it.`,
  );
}
