import { sentenceCase } from 'change-case';
import { Router } from 'express';
import { allWithNames, type SagaDefinition } from '../client/definition.js';
import { diagramOf } from '../client/diagram.js';
import type { EncryptionKey } from '../client/encryption.js';
import { unlessUnreachable } from '../history/errors.js';
import { SetupError } from '../model/setup-error.js';
import type { Identify } from './access.js';
import { codecRouter, isOpenTo } from './codec.js';
import { consoleRoutes } from './console-routes.js';
import { consoleLogger, type Logger } from './logger.js';
import { gaugesOf } from './metrics.js';
import { openApiDocument } from './openapi.js';
import { pageRoutes } from './pages.js';
import { sendProblems, unavailable } from './problems.js';
import { routerOf, type Route } from './route.js';
import { sagaRoutes } from './saga-routes.js';
import type { Info, SagaInfo } from './schemas.js';
import { ServedSaga, type ServeOptions } from './served-saga.js';
import { explainErrors, LIST_MS, QUICKLY_MS, within } from './temporal-calls.js';

export const RESERVED_PATHS = [
  '/',
  '/codec',
  '/console',
  '/docs',
  '/healthz',
  '/info',
  '/metrics',
  '/readyz',
];

export interface SagaRouterOptions extends Omit<ServeOptions, 'logger'> {
  sagas: SagaDefinition[];
  /** Your sign-in. Default: `onThisMachine`, except in production, where it must be given. */
  identify?: Identify;
  /** Default: warnings and errors go to the console. */
  logger?: Logger;
  /** Temporal's Web UI, to which the console links. */
  webUiUrl?: string;
  /** Serves `codecRouter` at `/codec`. The client's own data converter must have these keys too. */
  codec?: { keys: EncryptionKey[]; sessionSecret?: string };
  /** More lines for `/metrics`. */
  moreMetrics?(): Promise<string>;
}

/** The API, the console, the metrics and the OpenAPI file of some sagas: `app.use('/sagas', sagaRouter(…))`. */
export function sagaRouter(options: SagaRouterOptions): Router {
  const { identify, webUiUrl, codec, logger = consoleLogger } = options;
  // A proxy on this machine that adds no header looks like a local caller.
  if (!identify && process.env.NODE_ENV === 'production')
    throw new SetupError(
      'In production, sagaRouter needs an identify: your sign-in, byToken or onThisMachine',
    );
  const served = allWithNames(options.sagas).map((saga) => new ServedSaga(saga, { ...options, logger }));
  for (const { name, path } of served.map(({ definition }) => definition))
    if (RESERVED_PATHS.includes(path))
      throw new SetupError(`The path ${path} is taken. Give the saga ${name} another path`);
  const routes = [...served.flatMap(sagaRoutes), ...commonRoutes(served, options)];
  const title = `${served.length === 1 ? sentenceCase(served[0]!.definition.noun) : 'Saga'} API`;

  const router = Router();
  if (codec) router.use('/codec', codecRouter({ ...codec, identify, webUiUrl, logger }));
  return router
    .use(routerOf([...routes, ...consoleRoutes(served, options.client)], identify))
    .get('/openapi.json', ({ baseUrl }, response) =>
      response.json(openApiDocument(routes, { title, baseUrl })),
    )
    .use(pageRoutes(), explainErrors(logger), sendProblems(logger));
}

function commonRoutes(served: ServedSaga[], options: SagaRouterOptions): Route[] {
  const { client, webUiUrl, codec, identify } = options;
  const { namespace } = client.options;
  const runsUrl =
    webUiUrl && `${webUiUrl.replace(/\/+$/, '')}/namespaces/${encodeURIComponent(namespace)}/workflows/`;
  const sagas = served.map(({ definition }): SagaInfo => {
    const { name, noun, nouns, path, listKey, idPrefix, workflowType, canStart, trials = [] } = definition;
    return {
      ...{ name, noun, nouns, path, listKey, idPrefix, workflowType },
      steps: diagramOf(definition),
      trials: canStart ? trials.map(({ title, description }) => ({ title, description })) : [],
    };
  });
  const get = (operationId: string, summary: string, handle: Route['handle'], role?: 'client'): Route => ({
    method: 'get',
    path: `/${operationId}`,
    operationId,
    summary,
    role,
    handle,
    tag: 'service',
    answers: { 200: 'Yes.' },
  });

  return [
    get('healthz', 'The process is alive', (_request, response) => response.json({ status: 'ok' })),
    get('readyz', 'Temporal is in reach; 503 otherwise', async (_request, response) => {
      const trouble = options.trouble?.();
      if (trouble) throw unavailable(trouble);
      const prepared = served[0] && unlessUnreachable(served[0].sagas.prepare(), 1000);
      await within(client, QUICKLY_MS, () =>
        Promise.all([prepared, client.workflowService.describeNamespace({ namespace })]),
      );
      response.json({ status: 'ok' });
    }),
    get(
      'metrics',
      'Metrics for Prometheus',
      async (_request, response) => {
        const gauges = await within(client, LIST_MS, () => gaugesOf(client, served));
        response.type('text/plain; version=0.0.4').send(gauges + ((await options.moreMetrics?.()) ?? ''));
      },
      'client',
    ),
    get(
      'info',
      'The sagas that are served, and who is asking',
      (_request, response, { name, role }) =>
        response.json({
          sagas,
          user: name,
          role,
          runsUrl,
          codec: codec && (isOpenTo(identify) ? 'open' : 'closed'),
        } satisfies Info),
      'client',
    ),
  ];
}
