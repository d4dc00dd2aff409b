import { fileURLToPath } from 'node:url';
import { createActivities } from '../activities/index.js';
import { defineApp, defineSaga, type OnStop } from '../saga/app/index.js';
import { keyOf } from '../saga/client/index.js';
import { readBooks } from '../saga/service/index.js';
import { steps } from '../workflows/order.js';
import { endpoints, serviceNames, stepsNeededBy, type ServiceName } from './endpoints.js';
import { sagaIdOf } from './names.js';
import { exampleOrder, orderSchema } from './order.js';
import { allowsTrials, assertServicesNamed, loadConfig, type Config } from './settings.js';
import { summaryOf } from './summary.js';
import { trialRoutes } from './trial/routes.js';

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
    ...(allowsTrials(config) && {
      routes: ({ operatorsOnly }) => trialRoutes(config, operatorsOnly),
      consoleScripts: ['trial/form.js'],
    }),
  });
}

export function orderSaga(config: Config) {
  const isAbsent = (name: ServiceName) => config.services[name].absent;
  // A step with neither an undo nor a place after the commit leaves no effect to compare.
  const withEffects = serviceNames.filter(
    (name) => !isAbsent(name) && (endpoints[name].undo ?? endpoints[name].final),
  );

  return defineSaga({
    name: 'order',
    workflowType: 'orderWorkflow',
    input: orderSchema,
    steps,
    example: exampleOrder,
    books: Object.fromEntries(
      withEffects.map((service) => [
        endpoints[service].step,
        { service, entries: () => booksOf(config, service) },
      ]),
    ),
    startOptions: (order) => ({ staticSummary: summaryOf(order) }),
    hasFinalSteps: (order) => stepsNeededBy(order).notify,
    refuse: (order) =>
      serviceNames
        .filter((name) => isAbsent(name) && endpoints[name].isNeededBy(order))
        .map((name) => {
          const { field, message } = endpoints[name].optOut;
          return { field, message: `${message}, since this shop has no ${name} service` };
        }),
  });
}

/** An order has one key at each service, so its id gives the key, however a service spells that in its books. */
async function* booksOf({ services }: Config, service: ServiceName) {
  for await (const { orderId, action, at } of readBooks(services[service].url, services[service]))
    yield { key: keyOf(sagaIdOf(String(orderId)), endpoints[service].step), action, at };
}

async function startStandIns(config: Config, onStop: OnStop, names: ServiceName[]) {
  const { STAND_IN_NOTICE, startServices } = await import('../services/start.js');
  await startServices(config, onStop, names);
  return {
    addresses: Object.fromEntries(names.map((name) => [name, config.services[name].url])),
    notice: `This is the shop, which runs where a folder has no saga.config file.\n${STAND_IN_NOTICE}`,
  };
}
