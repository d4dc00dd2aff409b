import { setMaxListeners } from 'node:events';
import type { Client } from '@temporalio/client';
import express, { type RequestHandler } from 'express';
import { allow, byToken, onThisMachine } from '../http/access.js';
import { listen } from '../http/listen.js';
import { notFound, sendProblems } from '../http/problems.js';
import { sagaRouter, type SagaRouterOptions } from '../http/router.js';
import { SetupError } from '../model/setup-error.js';
import { isLoopback, urlOf } from '../service/address.js';
import type { App } from './app.js';
import { log } from './log.js';
import type { OnStop } from './process.js';
import type { Settings } from './settings.js';

/** The options of `sagaRouter` that follow from the settings. Throws for an API that would be open to all. */
export function routerSettings({
  HOST,
  API_TOKEN,
  OPERATOR_TOKEN,
  OPERATOR_TOKENS: named,
  ENCRYPTION_KEYS: keys,
  WEB_UI_URL,
}: Settings) {
  const identify =
    (API_TOKEN ?? OPERATOR_TOKEN ?? named)
      ? byToken({ client: API_TOKEN, operator: OPERATOR_TOKEN, named })
      : onThisMachine;
  if (identify === onThisMachine && !isLoopback(HOST))
    throw new SetupError(`HOST: ${HOST} is not loopback, so set API_TOKEN, OPERATOR_TOKEN or both`);
  return {
    identify,
    logger: log,
    webUiUrl: WEB_UI_URL,
    codec: keys && {
      keys,
      sessionSecret: [OPERATOR_TOKEN, ...Object.values(named ?? {})].filter(Boolean).join(),
    },
  };
}

/** Serves `handlers` until the stop, and returns their URL. */
export async function serve({ HOST, PORT }: Settings, onStop: OnStop, ...handlers: RequestHandler[]) {
  const server = express().disable('x-powered-by').disable('etag');
  onStop(await listen(server.use(...handlers, notFound, sendProblems(log)), HOST, PORT, 'PORT'));
  return urlOf(HOST, PORT);
}

export async function startApi(
  app: App,
  onStop: OnStop,
  client: Client,
  options: Partial<SagaRouterOptions> = {},
) {
  const { settings, sagas } = app;
  const fromSettings = routerSettings(settings);
  const drain = new AbortController();
  setMaxListeners(0, drain.signal);
  const router = sagaRouter({
    ...fromSettings,
    client,
    sagas,
    signal: drain.signal,
    ...options,
  });
  const own = await app.routes?.({ operatorsOnly: allow('operator', fromSettings.identify), client });
  const url = await serve(settings, onStop, router, ...(own ? [own] : []));
  // Shutdown runs in reverse, so the waits end before the server waits for them.
  onStop(() => drain.abort());
  return url;
}
