import { distance } from 'fastest-levenshtein';
import { loadSettings, readSettings, setting, SetupError, z } from '../saga/app/index.js';
import { isLoopback, urlOf } from '../saga/service/index.js';
import { endpoints, perService, serviceNames, type ServiceName } from './endpoints.js';
import { readProviderSettings } from './provider-settings.js';

export interface ServiceAddress {
  /** The base URL, without a slash at its end. */
  base: string;
  /** The URL of the do. */
  url: string;
  headers: Record<string, string>;
  /** It is the stand-in. */
  bundled: boolean;
  /** The shop has no such service. */
  absent: boolean;
  /** Stripe or SMTP takes the new orders. */
  replaced: boolean;
}

export type Config = ReturnType<typeof loadConfig>;

export const settingOf = (name: ServiceName, kind = 'URL') => `${name.toUpperCase()}_${kind}`;

const baseUrl = setting.url.refine((text) => !/[?#]/.test(text), 'must not have a query or a fragment');

/** The settings of every app, and the shop's own. */
export function loadConfig(environment = process.env) {
  const settings = loadSettings(environment);
  const { env } = settings;
  const own = readSettings(
    {
      SERVICES_HOST: z.string().default('127.0.0.1'),
      SERVICES_PORT: setting.whole(65_531).default(4001),
      MAX_OPEN_ORDERS: setting.whole(100_000).default(1000),
    },
    env,
  );

  const providers = readProviderSettings(env);
  const mustNameAll = providers.isLive || settings.NODE_ENV === 'production' || !isLoopback(settings.HOST);

  const services = perService((name): ServiceAddress => {
    const [urlName, tokenName] = [settingOf(name), settingOf(name, 'TOKEN')];
    const replaced =
      (name === 'payments' && !!providers.STRIPE_SECRET_KEY) || (name === 'mail' && !!providers.smtp);
    // On a developer's machine the stand-in stays, for the orders that began on it.
    const unset = replaced && mustNameAll ? 'none' : '';
    const word = /^(stand-in|none)$/i.exec(env[urlName] ?? unset)?.[0].toLowerCase();
    const given = readSettings(
      { [urlName]: baseUrl.optional(), [tokenName]: setting.token.optional() },
      word ? { ...env, [urlName]: undefined } : env,
    );
    const base = (
      given[urlName] ?? urlOf(own.SERVICES_HOST, own.SERVICES_PORT + endpoints[name].portOffset)
    ).replace(/\/+$/, '');
    const headers: Record<string, string> = given[tokenName]
      ? { authorization: `Bearer ${given[tokenName]}` }
      : {};
    return {
      base,
      url: `${base}/${endpoints[name].path}`,
      headers,
      bundled: !given[urlName] && word !== 'none',
      absent: word === 'none',
      replaced,
    };
  });
  return { ...settings, ...own, ...providers, mustNameAll, services };
}

export const allowsFaults = ({ NODE_ENV, isLive }: Pick<Config, 'NODE_ENV' | 'isLive'>) =>
  NODE_ENV !== 'production' && !isLive;

/** Only stand-ins are played with: a made-up order must never reach a real service. */
export const allowsTrials = (config: Config) =>
  allowsFaults(config) &&
  serviceNames.every((name) => config.services[name].bundled && !config.services[name].replaced);

/** A real shop must not fall back on a stand-in, which would confirm orders with no charge. */
export function assertServicesNamed({ mustNameAll, env, services }: Config) {
  if (!mustNameAll) return;
  const unnamed = serviceNames.filter((name) => !env[settingOf(name)] && !services[name].replaced);
  const misspelling = (name: ServiceName) =>
    Object.keys(env).find((given) => distance(given.toUpperCase(), settingOf(name)) <= 2);
  const isReal =
    serviceNames.some(
      (name) => services[name].replaced || (!services[name].bundled && !services[name].absent),
    ) || unnamed.some((name) => env[settingOf(name, 'TOKEN')] || misspelling(name));
  if (!isReal || unnamed.length === 0) return;
  const lines = unnamed.map((name) => {
    const hint = misspelling(name) ? ` Is ${misspelling(name)} meant?` : '';
    return `${settingOf(name)}: must be a URL, stand-in or none, since this shop has real services.${hint}`;
  });
  throw new SetupError(lines.join('\n'));
}
