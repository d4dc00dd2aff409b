import { constantCase } from 'change-case';
import { z } from 'zod';
import type { NamedSaga } from '../client/definition.js';
import { urlOf } from '../service/address.js';
import { layered } from '../model/policy.js';
import { SetupError } from '../model/setup-error.js';

function whole(max = 2 ** 31 - 1, min = 1) {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number(error).int(error).min(min, error).max(max, error);
}

/** Kinds of setting, for `readSettings`. */
export const setting = {
  whole,
  port: whole(65_535),
  url: z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL', abort: true })
    .refine((text) => !(new URL(text).username || new URL(text).password), 'must not hold credentials'),
  token: z.string().regex(/^[\x21-\x7e]+$/, 'must be printable ASCII without spaces'),
};

const { port, url, token } = setting;
const oneOf = <const Words extends [string, ...string[]]>(...words: Words) =>
  z.string().toLowerCase().pipe(z.enum(words));

const keys = z
  .string()
  .transform((list) => list.split(',').map((pair) => pair.split(':').map((part) => part.trim())))
  .pipe(z.array(z.tuple([z.string().min(1), z.base64()], 'must be id:base64 pairs, separated by commas')))
  .transform((pairs) => pairs.map(([id, key]) => ({ id, key: Buffer.from(key, 'base64') })))
  .refine((list) => list.every(({ key }) => key.length === 32), 'each key must be 32 bytes')
  .refine((list) => new Set(list.map(({ id }) => id)).size === list.length, 'each key needs its own id');

const namedTokens = z
  .string()
  .transform((list) =>
    list
      .split(',')
      .filter((pair) => pair.trim())
      .map((pair) => /^\s*([^\s:].*?)\s*:\s*(.+?)\s*$/s.exec(pair)?.slice(1)),
  )
  .pipe(
    z
      .array(z.tuple([z.string().max(200), token], 'must be name:token pairs, separated by commas'))
      .min(1, 'must be name:token pairs, separated by commas'),
  )
  .refine(
    (pairs) => [0, 1].every((part) => new Set(pairs.map((pair) => pair[part])).size === pairs.length),
    'each operator needs a name and a token of their own',
  )
  .transform((pairs) => Object.fromEntries(pairs));

const shape = {
  HOST: z.string().default('127.0.0.1'),
  PORT: port.default(3000),
  EMBEDDED_TEMPORAL_PORT: port.default(7233),
  EMBEDDED_UI_PORT: port.default(8233),
  WEB_UI_URL: url.optional(),
  WORKER_METRICS_HOST: z.ipv4('must be an IPv4 address').default('127.0.0.1'),
  WORKER_METRICS_PORT: port.default(9464),
  DATA_DIR: z.string().default('.data'),
  RETENTION_DAYS: whole(36_500).default(3650),
  // These have no default here, so that what is not set stays as the saga declares it.
  STEP_TIMEOUT_MS: whole().optional(),
  STEP_ATTEMPTS: whole().optional(),
  UNDO_ATTEMPTS: whole().optional(),
  RETRY_INTERVAL_MS: whole(60_000).optional(),
  PENDING_LIMIT_MS: whole(365 * 86_400_000).optional(),
  CANCEL_WINDOW_MS: whole(365 * 86_400_000, 0).optional(),
  SAGA_MODE: oneOf('standard', 'express').optional(),
  WATCHDOG_INTERVAL_MS: whole(undefined, 1000).default(60_000),
  ALERT_WEBHOOK_URL: url.optional(),
  EVENT_WEBHOOK_URL: url.optional(),
  WEBHOOK_SECRET: z
    .string()
    .transform((secret) => secret.replace(/^whsec_/, ''))
    .pipe(z.base64('must be base64, with or without whsec_ in front').min(1))
    .optional(),
  API_TOKEN: token.optional(),
  OPERATOR_TOKEN: token.optional(),
  OPERATOR_TOKENS: namedTokens.optional(),
  ENCRYPTION_KEYS: keys.optional(),
  LOG_LEVEL: oneOf('debug', 'info', 'warn', 'error', 'silent').default('info'),
  NODE_ENV: z.string().optional(),
};

export type Settings = ReturnType<typeof loadSettings>;

/** Compose and env files turn an unset variable into an empty one. */
const withoutBlanks = (environment: NodeJS.ProcessEnv): Record<string, string> =>
  Object.fromEntries(
    Object.entries(environment).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );

/** Reads environment variables. A wrong one is a `SetupError` with its name. */
export function readSettings<Shape extends z.ZodRawShape>(shape: Shape, environment = process.env) {
  const { data, error } = z.object(shape).safeParse(withoutBlanks(environment));
  if (error)
    throw new SetupError(
      error.issues.map(({ path, message }) => `${String(path[0])}: ${message}`).join('\n'),
    );
  return data;
}

/** The settings that every app has. `env` is all that they were read from. */
export function loadSettings(environment = process.env) {
  const [env, set] = [withoutBlanks(environment), readSettings(shape, environment)];
  if (set.API_TOKEN && set.API_TOKEN === set.OPERATOR_TOKEN)
    throw new SetupError('OPERATOR_TOKEN: must differ from API_TOKEN');
  for (const other of ['API_TOKEN', 'OPERATOR_TOKEN'] as const)
    if (Object.values(set.OPERATOR_TOKENS ?? {}).some((token) => token === set[other]))
      throw new SetupError(`OPERATOR_TOKENS: each must differ from ${other}`);
  const embeddedUi =
    env.TEMPORAL_ADDRESS || env.TEMPORAL_PROFILE ? undefined : urlOf('127.0.0.1', set.EMBEDDED_UI_PORT);
  return { ...set, WEB_UI_URL: set.WEB_UI_URL ?? embeddedUi, env };
}

/** A saga with the settings laid over its definition, its own three among them. */
export function withSettings(saga: NamedSaga, settings: Settings): NamedSaga {
  const [deadline, maxOpen, maxUnfinished] = [
    `${constantCase(saga.name)}_DEADLINE_MS`,
    `MAX_OPEN_${constantCase(saga.plural)}`,
    `MAX_UNFINISHED_${constantCase(saga.plural)}`,
  ];
  const own = readSettings(
    {
      [deadline]: whole(365 * 86_400_000).optional(),
      [maxOpen]: whole(100_000).optional(),
      [maxUnfinished]: whole().optional(),
    },
    settings.env,
  );
  const policy = layered(saga.policy ?? {}, {
    timeoutMs: settings.STEP_TIMEOUT_MS,
    stepAttempts: settings.STEP_ATTEMPTS,
    undoAttempts: settings.UNDO_ATTEMPTS,
    retryIntervalMs: settings.RETRY_INTERVAL_MS,
    pendingLimitMs: settings.PENDING_LIMIT_MS,
    cancelWindowMs: settings.CANCEL_WINDOW_MS,
    deadlineMs: own[deadline],
    mode: settings.SAGA_MODE,
    outcomeEvents: settings.EVENT_WEBHOOK_URL ? true : undefined,
  });
  return {
    ...saga,
    policy,
    maxOpen: own[maxOpen] ?? saga.maxOpen,
    maxUnfinished: own[maxUnfinished] ?? saga.maxUnfinished,
  };
}
