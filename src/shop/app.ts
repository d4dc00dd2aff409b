import { fileURLToPath } from 'node:url';
import type { Client } from '@temporalio/client';
import { Router } from 'express';
import { createActivities } from '../activities/index.js';
import { defineApp, log, type OnStop } from '../saga/app/index.js';
import { Problem } from '../saga/http/index.js';
import { stripeWebhook } from '../saga/stripe/index.js';
import { orderSaga } from './definition.js';
import { serviceNames, type ServiceName } from './endpoints.js';
import { assertServicesNamed, loadConfig, type Config } from './settings.js';
import { stripeClient } from './stripe.js';

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** The shop, defined as any user's app is. */
export function shopApp(environment = process.env) {
  const config = loadConfig(environment);
  assertServicesNamed(config);
  const standIns = serviceNames.filter((name) => config.services[name].bundled);
  // As many as the services' clients let through, and as many again for webhooks.
  const slots = config.MAX_OPEN_ORDERS * (serviceNames.length + 1);

  return defineApp({
    workflowsPath: beside('../workflows'),
    prebuiltFolder: beside('..'),
    activities: () => createActivities(config),
    sagas: [orderSaga(config)],
    workerOptions: {
      maxConcurrentActivityTaskExecutions: slots,
      maxConcurrentLocalActivityExecutions: slots,
    },
    ...(standIns.length > 0 && { alongside: ({ onStop }) => startStandIns(config, onStop, standIns) }),
    ...(config.STRIPE_SECRET_KEY && { routes: ({ client }) => stripeRoutes(config, client) }),
  });
}

function stripeRoutes(config: Config, client: Client) {
  const secret = config.STRIPE_WEBHOOK_SECRET;
  const unsigned = () =>
    Promise.reject(new Problem(400, 'No event can be verified, since STRIPE_WEBHOOK_SECRET is not set'));
  const stripe = stripeClient(config)!;
  return Router().post(
    '/stripe/webhook',
    secret ? stripeWebhook({ stripe, secret, client, logger: log }) : unsigned,
  );
}

async function startStandIns(config: Config, onStop: OnStop, names: ServiceName[]) {
  const { STAND_IN_NOTICE, startServices } = await import('../services/start.js');
  await startServices(config, onStop, names);
  const real = Object.keys(providersOf(config)).join(' and ');
  const notice = real ? `Apart from ${real}, these services are stand-ins.` : STAND_IN_NOTICE;
  return {
    addresses: {
      ...Object.fromEntries(names.map((name) => [name, config.services[name].url])),
      ...providersOf(config),
    },
    notice: `This is the shop, which runs where a folder has no saga.config file.\n${notice}`,
  };
}

const providersOf = ({ STRIPE_SECRET_KEY, isLive, smtp }: Config) => ({
  ...(STRIPE_SECRET_KEY && { payments: `Stripe, in ${isLive ? 'live' : 'test'} mode` }),
  ...(smtp && { mail: `SMTP, at ${new URL(smtp.url).host}` }),
});
