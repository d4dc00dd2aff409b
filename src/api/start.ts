import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';
import type { RequestHandler } from 'express';
import type { Config } from '../common/config.js';
import { newApp, onlyOwnPages } from '../common/json-app.js';
import { listen, urlOf } from '../common/listen.js';
import { notFound, sendProblem } from '../common/problems.js';
import type { OnStop } from '../common/process.js';
import { sagaIdOf } from '../orders/names.js';
import { orderSagas } from '../orders/sagas.js';
import { unlessUnreachable } from '../temporal/outage.js';
import { allow, assertSafeToListen, hasTokens } from './access.js';
import { codecRoutes } from './codec.js';
import { orderMetrics } from './metrics.js';
import { orderRoutes } from './orders.js';
import { pageRoutes } from './pages.js';
import { hasPlayground, playgroundRoutes } from './playground.js';
import { explainSagaErrors, LIST_MS, QUICKLY_MS, unavailable, within } from './temporal-calls.js';

/** Given when a worker runs in this process, on the client's connection. */
interface Stack {
  metricsUrl: string;
  /** Why the stack's own databases cannot take an order, if they cannot. */
  trouble?(): string | undefined;
}

export async function startApi(config: Config, onStop: OnStop, client: Client, stack?: Stack) {
  assertSafeToListen(config);
  const { namespace } = client.options;
  const sagas = orderSagas(client, config);
  const drain = new AbortController();
  setMaxListeners(0, drain.signal);
  const app = newApp();

  if (config.ENCRYPTION_KEYS) app.use('/codec', codecRoutes(config, config.ENCRYPTION_KEYS));
  if (!hasTokens(config)) app.use(onlyOwnPages);
  const untroubled: RequestHandler = (_request, _response, next) => {
    const trouble = stack?.trouble?.();
    next(trouble && unavailable(trouble));
  };
  app.post('/orders', untroubled);
  app.use(orderRoutes({ config, client, sagas, eager: stack !== undefined, draining: drain.signal }));
  if (hasPlayground(config)) app.use(playgroundRoutes(config));

  app.get('/healthz', (_request, response) => response.json({ status: 'ok' }));
  app.get('/readyz', untroubled, async (_request, response) => {
    await within(client, QUICKLY_MS, () =>
      Promise.all([
        unlessUnreachable(sagas.prepare(), 1000),
        client.workflowService.describeNamespace({ namespace }),
      ]),
    );
    response.json({ status: 'ok' });
  });
  app.get('/metrics', allow('shop', config), async (_request, response) => {
    const ofOrders = await within(client, LIST_MS, () => orderMetrics(sagas));
    const ofWorker = stack ? await (await fetch(stack.metricsUrl)).text() : '';
    response.type('text/plain; version=0.0.4').send(ofOrders + ofWorker);
  });
  app.get('/info', allow('shop', config), (_request, response) => {
    const ui = config.WEB_UI_URL?.replace(/\/+$/, '');
    response.json({
      runUrlPrefix: ui && `${ui}/namespaces/${encodeURIComponent(namespace)}/workflows/${sagaIdOf('')}`,
      playground: hasPlayground(config),
      encrypted: config.ENCRYPTION_KEYS !== undefined,
    });
  });
  app.use(pageRoutes(), notFound, explainSagaErrors, sendProblem);

  const close = await listen(app, config.HOST, config.PORT, 'PORT');
  onStop(() => {
    drain.abort();
    return close();
  });
  return { url: urlOf(config.HOST, config.PORT), sagas };
}
