import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import express from 'express';
import { allowsFaults, type Config } from '../common/config.js';
import { serviceNames, type ServiceName } from '../common/endpoints.js';
import { newApp, onlyOwnPages } from '../common/json-app.js';
import { listen } from '../common/listen.js';
import { notFound, sendProblem } from '../common/problems.js';
import type { OnStop } from '../common/process.js';
import { isLoopback } from '../saga/service/proxy.js';
import { openBooks } from './database.js';
import { delivery } from './delivery.js';
import { Faults } from './faults.js';
import { loyalty } from './loyalty.js';
import { mail } from './mail.js';
import { payments } from './payments.js';
import { protocolRoutes } from './routes.js';
import { warehouse } from './warehouse.js';

const services = { payments, warehouse, loyalty, delivery, mail };

export const STAND_IN_NOTICE =
  'These services stand in for your own systems. They move no money and no goods.';

/** Starts the bundled services, each on its own port and its own database. */
export async function startServices(config: Config, onStop: OnStop, names: ServiceName[] = serviceNames) {
  await mkdir(config.DATA_DIR, { recursive: true });
  for (const name of names) {
    const service = services[name];
    const db = await openBooks(join(config.DATA_DIR, `${name}.db`));
    onStop(() => db.destroy());
    const faults = new Faults();

    const app = newApp();
    if (isLoopback(config.SERVICES_HOST)) app.use(onlyOwnPages);
    // Room for the largest order that the API takes.
    app.use(express.json({ limit: '1mb', type: () => true }), protocolRoutes(name, service, db, faults));
    if (service.setUp) app.use(await service.setUp(db));
    if (allowsFaults(config)) app.use(faults.routes);
    app.get(['/', '/healthz'], (_request, response) =>
      response.json({ service: name, notice: STAND_IN_NOTICE }),
    );
    app.use(notFound, sendProblem);

    onStop(
      await listen(
        app,
        config.SERVICES_HOST,
        config.SERVICES_PORT + serviceNames.indexOf(name),
        'SERVICES_PORT',
      ),
    );
  }
}
