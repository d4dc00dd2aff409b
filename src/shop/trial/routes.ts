import { fileURLToPath } from 'node:url';
import { Router, type RequestHandler } from 'express';
import { z } from 'zod';
import { idSchema, jsonBody, Problem } from '../../saga/http/index.js';
import { endpoints, serviceNames } from '../endpoints.js';
import type { Config } from '../settings.js';

const ofStep = z.looseObject({ step: z.enum(serviceNames.map((name) => endpoints[name].step)) });

/** The console's form for trial orders. Its faults go through here, since a page may not call the stand-ins. */
export function trialRoutes({ services }: Pick<Config, 'services'>, operatorsOnly: RequestHandler) {
  async function send(base: string, id: unknown, init: RequestInit) {
    const response = await fetch(`${base}/faults/${encodeURIComponent(idSchema.parse(id))}`, init).catch(
      () => {
        throw new Problem(503, 'The bundled services are not running');
      },
    );
    if (!response.ok)
      throw new Problem(response.status, ((await response.json()) as { detail: string }).detail);
  }

  return Router()
    .get('/trial', (_request, response) =>
      response.json({ steps: Object.values(endpoints).map(({ step, undo }) => ({ step, undo })) }),
    )
    .get('/trial/form.js', (_request, response) =>
      response.sendFile('form.js', { root: fileURLToPath(new URL('.', import.meta.url)) }),
    )
    .use('/faults', operatorsOnly)
    .put('/faults/:id', jsonBody, async (request, response) => {
      const { step, ...fault } = ofStep.parse(request.body);
      const { base } = services[serviceNames.find((name) => endpoints[name].step === step)!];
      await send(base, request.params.id, { method: 'PUT', body: JSON.stringify(fault) });
      response.status(204).end();
    })
    .delete('/faults/:id', async (request, response) => {
      await Promise.all(
        serviceNames.map((name) => send(services[name].base, request.params.id, { method: 'DELETE' })),
      );
      response.status(204).end();
    });
}
