import { Router } from 'express';
import { z } from 'zod';
import { allowsFaults, type Config } from '../common/config.js';
import { endpoints, serviceNames } from '../common/endpoints.js';
import { jsonBody } from '../common/json-app.js';
import { Problem } from '../common/problems.js';
import { allow } from './access.js';
import { orderPath } from './schemas.js';

/** Only stand-ins are played with: a made-up order must never reach a real service. */
export const hasPlayground = (config: Config) =>
  allowsFaults(config) && serviceNames.every((name) => config.services[name].bundled);

const ofStep = z.looseObject({ step: z.enum(serviceNames.map((name) => endpoints[name].step)) });

/** Passes the console's faults on to the bundled services, which a page may not call itself. */
export function playgroundRoutes(config: Config) {
  async function send(base: string, id: string, init: RequestInit) {
    const response = await fetch(`${base}/faults/${encodeURIComponent(id)}`, init).catch(() => {
      throw new Problem(503, 'The bundled services are not running');
    });
    if (!response.ok)
      throw new Problem(response.status, ((await response.json()) as { detail: string }).detail);
  }

  return Router()
    .use('/faults', allow('operator', config))
    .put('/faults/:id', jsonBody, async (request, response) => {
      const { step, ...fault } = ofStep.parse(request.body);
      const { base } = config.services[serviceNames.find((name) => endpoints[name].step === step)!];
      await send(base, orderPath.parse(request.params).id, { method: 'PUT', body: JSON.stringify(fault) });
      response.status(204).end();
    })
    .delete('/faults/:id', async (request, response) => {
      const { id } = orderPath.parse(request.params);
      await Promise.all(
        serviceNames.map((name) => send(config.services[name].base, id, { method: 'DELETE' })),
      );
      response.status(204).end();
    });
}
