import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import express from 'express';
import { log, type OnStop } from '../saga/app/index.js';
import { allow, listen, notFound, sendProblems } from '../saga/http/index.js';
import { isLoopback } from '../saga/service/index.js';
import { endpoints, serviceNames, type ServiceName } from '../shop/endpoints.js';
import { allowsFaults, type Config } from '../shop/settings.js';
import { openBooks } from './database.js';
import { delivery } from './delivery.js';
import { Faults } from './faults.js';
import { loyalty } from './loyalty.js';
import { mail } from './mail.js';
import { payments } from './payments.js';
import { plainService } from './plain.js';
import { protocolRoutes } from './routes.js';
import type { Service } from './service.js';
import { warehouse } from './warehouse.js';

const services: Partial<Record<ServiceName, Service>> = { payments, warehouse, loyalty, delivery, mail };

export const STAND_IN_NOTICE =
  'These services stand in for your own systems. They move no money and no goods.';

/** Starts the bundled services, each on its own port and its own database. */
export async function startServices(
  config: Pick<Config, 'DATA_DIR' | 'SERVICES_HOST' | 'SERVICES_PORT' | 'NODE_ENV' | 'isLive'>,
  onStop: OnStop,
  names: ServiceName[] = serviceNames,
) {
  await mkdir(config.DATA_DIR, { recursive: true });
  for (const name of names) {
    const service = services[name] ?? plainService(endpoints[name]);
    const db = await openBooks(join(config.DATA_DIR, `${name}.db`));
    onStop(() => db.destroy());
    const faults = new Faults();

    const app = express().disable('x-powered-by').disable('etag');
    if (isLoopback(config.SERVICES_HOST)) app.use(allow('operator'));
    // Room for the largest order that the API takes.
    app.use(express.json({ limit: '1mb', type: () => true }), protocolRoutes(name, service, db, faults));
    if (service.setUp) app.use(await service.setUp(db));
    if (allowsFaults(config)) app.use(faults.routes);
    app.get(['/', '/healthz'], (_request, response) =>
      response.json({ service: name, notice: STAND_IN_NOTICE }),
    );
    app.use(notFound, sendProblems(log));

    onStop(
      await listen(
        app,
        config.SERVICES_HOST,
        config.SERVICES_PORT + endpoints[name].portOffset,
        'SERVICES_PORT',
      ),
    );
  }
}
