// Guards against orders that would go to a service that the shop does not mean, or does not have.
import { distance } from 'fastest-levenshtein';
import type { Config } from '../common/config.js';
import { endpoints, serviceNames, type ServiceName } from '../common/endpoints.js';
import { SetupError } from '../common/process.js';
import { isLoopback } from '../saga/service/proxy.js';
import { stepsNeededBy } from './needs.js';
import type { Order } from './schema.js';

const settingOf = (name: ServiceName, kind = 'URL') => `${name.toUpperCase()}_${kind}`;

/** A real shop must not fall back on a stand-in, which would confirm orders with no charge. */
export function assertServicesNamed({ NODE_ENV, HOST, env, services }: Config) {
  if (NODE_ENV !== 'production' && isLoopback(HOST)) return;
  const unnamed = serviceNames.filter((name) => !env[settingOf(name)]);
  const misspelling = (name: ServiceName) =>
    Object.keys(env).find((given) => distance(given.toUpperCase(), settingOf(name)) <= 2);
  const isReal =
    serviceNames.some((name) => !services[name].bundled && !services[name].absent) ||
    unnamed.some((name) => env[settingOf(name, 'TOKEN')] || misspelling(name));
  if (!isReal || unnamed.length === 0) return;
  const lines = unnamed.map((name) => {
    const hint = misspelling(name) ? ` Is ${misspelling(name)} meant?` : '';
    return `${settingOf(name)}: must be a URL, stand-in or none, since this shop has real services.${hint}`;
  });
  throw new SetupError(lines.join('\n'));
}

/** For each service, the order's field that asks for it, and how an order does without. */
const ways: Record<ServiceName, [field: string, remedy: string]> = {
  payments: ['payment', 'must be "external", or the order free'],
  warehouse: ['items', 'must all have "stocked": false'],
  loyalty: ['loyaltyCard', 'must be left out'],
  delivery: ['delivery', 'must be "none"'],
  mail: ['email', 'must be left out'],
};

/** The order's fields that need a service which is set to `none`. */
export function unservedFields(order: Order, { services }: Config) {
  const needs = stepsNeededBy(order);
  return serviceNames
    .filter((name) => services[name].absent && needs[endpoints[name].step])
    .map((name) => ({
      field: ways[name][0],
      message: `${ways[name][1]}, since this shop has no ${name} service`,
    }));
}
