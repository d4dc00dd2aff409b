import { z } from 'zod';
import { defaultPolicy, type Policy } from '../saga/model/policy.js';
import { endpoints, perService, type ServiceName } from './endpoints.js';
import { SetupError } from './process.js';
import { urlOf } from './listen.js';

const wholeUpTo = (max = 2 ** 31 - 1) =>
  z.coerce.number('must be a whole number').int('must be a whole number').min(1).max(max);
const whole = (fallback: number, max?: number) => wholeUpTo(max).default(fallback);
const port = (fallback: number) => whole(fallback, 65_535);
const url = z
  .url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true })
  .refine((text) => !(new URL(text).username || new URL(text).password), 'must not hold credentials');
const token = z.string().regex(/^[\x21-\x7e]+$/, 'must be printable ASCII without spaces');

const keys = z
  .string()
  .transform((list) => list.split(',').map((pair) => pair.split(':').map((part) => part.trim())))
  .pipe(z.array(z.tuple([z.string().min(1), z.base64()], 'must be id:base64 pairs, separated by commas')))
  .transform((pairs) => pairs.map(([id, key]) => ({ id, key: Buffer.from(key, 'base64') })))
  .refine((list) => list.every(({ key }) => key.length === 32), 'each key must be 32 bytes')
  .refine((list) => new Set(list.map(({ id }) => id)).size === list.length, 'each key needs its own id');

const settings = z.object({
  HOST: z.string().default('127.0.0.1'),
  PORT: port(3000),
  SERVICES_HOST: z.string().default('127.0.0.1'),
  SERVICES_PORT: whole(4001, 65_531),
  EMBEDDED_TEMPORAL_PORT: port(7233),
  EMBEDDED_UI_PORT: port(8233),
  WEB_UI_URL: url.optional(),
  WORKER_METRICS_HOST: z.ipv4('must be an IPv4 address').default('127.0.0.1'),
  WORKER_METRICS_PORT: port(9464),
  DATA_DIR: z.string().default('.data'),
  RETENTION_DAYS: whole(3650, 36_500),
  STEP_TIMEOUT_MS: whole(defaultPolicy.timeoutMs),
  STEP_ATTEMPTS: wholeUpTo().optional(),
  UNDO_ATTEMPTS: wholeUpTo().optional(),
  RETRY_INTERVAL_MS: wholeUpTo(60_000).optional(),
  ORDER_DEADLINE_MS: wholeUpTo(365 * 86_400_000).optional(),
  SAGA_MODE: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['standard', 'express']))
    .default(defaultPolicy.mode),
  MAX_OPEN_ORDERS: whole(1000, 100_000),
  WATCHDOG_INTERVAL_MS: whole(60_000).pipe(z.number().min(1000)),
  ALERT_WEBHOOK_URL: url.optional(),
  EVENT_WEBHOOK_URL: url.optional(),
  WEBHOOK_SECRET: z
    .string()
    .transform((secret) => secret.replace(/^whsec_/, ''))
    .pipe(z.base64('must be base64, with or without whsec_ in front').min(1))
    .optional(),
  API_TOKEN: token.optional(),
  OPERATOR_TOKEN: token.optional(),
  ENCRYPTION_KEYS: keys.optional(),
  LOG_LEVEL: z
    .string()
    .toLowerCase()
    .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent']))
    .default('info'),
  NODE_ENV: z.string().optional(),
});

export interface ServiceAddress {
  /** The base URL, without a slash at its end. */
  base: string;
  /** The URL of the do. */
  url: string;
  headers: Record<string, string>;
  bundled: boolean;
  /** The shop has no such service. */
  absent: boolean;
}

export interface Config extends z.infer<typeof settings> {
  services: Record<ServiceName, ServiceAddress>;
  /** Only what is set, so that the rest is as the workflow declares it. */
  policy: Partial<Policy>;
  /** The environment that this was read from, for Temporal's own settings. */
  env: Record<string, string>;
}

export function loadConfig(environment: NodeJS.ProcessEnv = process.env): Config {
  // Compose and env files turn an unset variable into an empty one.
  const env = Object.fromEntries(
    Object.entries(environment).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  ) as Record<string, string>;
  const set = parse(settings, env);
  if (set.API_TOKEN && set.API_TOKEN === set.OPERATOR_TOKEN) {
    throw new SetupError('OPERATOR_TOKEN: must differ from API_TOKEN');
  }

  const services = perService((name, index): ServiceAddress => {
    const [urlName, tokenName] = [`${name.toUpperCase()}_URL`, `${name.toUpperCase()}_TOKEN`];
    const baseUrl = url.refine((text) => !/[?#]/.test(text), 'must not have a query or a fragment');
    const word = /^(stand-in|none)$/i.exec(env[urlName] ?? '')?.[0].toLowerCase();
    const given = parse(
      z.object({ [urlName]: baseUrl.optional(), [tokenName]: token.optional() }),
      word ? { ...env, [urlName]: undefined } : env,
    );
    const base = (given[urlName] ?? urlOf(set.SERVICES_HOST, set.SERVICES_PORT + index)).replace(/\/+$/, '');
    const headers: Record<string, string> = given[tokenName]
      ? { authorization: `Bearer ${given[tokenName]}` }
      : {};
    return {
      base,
      url: `${base}/${endpoints[name].path}`,
      headers,
      bundled: !given[urlName] && word !== 'none',
      absent: word === 'none',
    };
  });

  const policy: Partial<Policy> = {
    timeoutMs: env.STEP_TIMEOUT_MS ? set.STEP_TIMEOUT_MS : undefined,
    stepAttempts: set.STEP_ATTEMPTS,
    undoAttempts: set.UNDO_ATTEMPTS,
    retryIntervalMs: set.RETRY_INTERVAL_MS,
    deadlineMs: set.ORDER_DEADLINE_MS,
    mode: set.SAGA_MODE,
    outcomeEvents: set.EVENT_WEBHOOK_URL !== undefined,
  };
  const WEB_UI_URL =
    set.WEB_UI_URL ??
    (env.TEMPORAL_ADDRESS || env.TEMPORAL_PROFILE ? undefined : urlOf('127.0.0.1', set.EMBEDDED_UI_PORT));
  return { ...set, WEB_UI_URL, services, policy, env };
}

function parse<T>(schema: z.ZodType<T>, env: NodeJS.ProcessEnv): T {
  const { data, error } = schema.safeParse(env);
  if (error)
    throw new SetupError(
      error.issues.map(({ path, message }) => `${String(path[0])}: ${message}`).join('\n'),
    );
  return data;
}

export const allowsFaults = (config: Config) => config.NODE_ENV !== 'production';
