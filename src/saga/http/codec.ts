import { createHmac } from 'node:crypto';
import type { Payload } from '@temporalio/common';
import proto from '@temporalio/proto';
import express, { Router, type Request } from 'express';
import { z } from 'zod';
import { EncryptionCodec, type EncryptionKey } from '../client/encryption.js';
import { isLoopback } from '../service/address.js';
import { allow, callerOf, matches, onThisMachine, type Identify } from './access.js';
import { consoleLogger, type Logger } from './logger.js';
import { Problem, sendProblems } from './problems.js';

const { Payloads } = proto.temporal.api.common.v1;
const COOKIE = 'saga_codec';
const SESSION_MS = 8 * 3_600_000;

const body = z.object({
  payloads: z.array(
    z.object({ metadata: z.record(z.string(), z.string()).optional(), data: z.string().optional() }),
  ),
});

export interface CodecOptions {
  keys: EncryptionKey[];
  /** Only operators may decrypt. Without it, nobody may. */
  identify?: Identify;
  /** The Web UI, whose origin may call the codec with a cookie. */
  webUiUrl?: string;
  /** Signs that cookie, so changing it signs everybody out. Default: the first key. */
  sessionSecret?: string;
  logger?: Logger;
}

export const isOpenTo = (identify?: Identify) => !!identify && identify !== onThisMachine;

/** A Web UI on this machine is opened under either of its names, and must share that name with the console. */
function originsOf(webUiUrl?: string) {
  if (!webUiUrl) return [];
  const url = new URL(webUiUrl);
  const hosts = [url.hostname, ...(isLoopback(url.hostname) ? ['localhost', '127.0.0.1'] : [])];
  return hosts.map((hostname) => Object.assign(new URL(url), { hostname }).origin);
}

/**
 * Temporal's codec server protocol. Temporal's CLI can send an operator's token. The Web UI cannot, so it sends
 * a cookie, which the console fetches and which opens nothing else.
 */
export function codecRouter({
  keys,
  identify,
  webUiUrl,
  sessionSecret,
  logger = consoleLogger,
}: CodecOptions): Router {
  const codec = new EncryptionCodec(keys);
  const uiOrigins = originsOf(webUiUrl);
  const uiOriginOf = (request: Request) => uiOrigins.find((origin) => origin === request.get('origin'));
  const passUntil = (time: number) =>
    `${time}.${createHmac('sha256', sessionSecret || keys[0]!.key)
      .update(`codec ${time}`)
      .digest('hex')}`;

  function hasPass(cookies = '') {
    const [, pass, time] = new RegExp(`(?:^|; )${COOKIE}=((\\d+)\\.\\w+)`).exec(cookies) ?? [];
    return Number(time) > Date.now() && matches(pass, passUntil(Number(time)));
  }

  const router = Router().use((request, response, next) => {
    const uiOrigin = uiOriginOf(request);
    if (uiOrigin) {
      response.set({
        'access-control-allow-origin': uiOrigin,
        'access-control-allow-credentials': 'true',
        'access-control-allow-headers': 'authorization, authorization-extras, content-type, x-namespace',
      });
    }
    if (request.method === 'OPTIONS') return void response.status(204).end();
    if (!isOpenTo(identify))
      throw new Problem(401, 'The codec is closed until OPERATOR_TOKEN is set, or identify is given');
    next();
  });

  router.post('/session', allow('operator', identify), (request, response) => {
    const secure = request.get('origin')?.startsWith('https:');
    const options = {
      httpOnly: true,
      sameSite: 'strict',
      path: request.baseUrl || '/',
      maxAge: SESSION_MS,
      secure,
    } as const;
    response
      .cookie(COOKIE, passUntil(Date.now() + SESSION_MS), options)
      .status(204)
      .end();
  });

  router.delete('/session', (request, response) =>
    response
      .clearCookie(COOKIE, { path: request.baseUrl || '/' })
      .status(204)
      .end(),
  );

  router.use(async (request, _response, next) => {
    const fromUi = uiOriginOf(request) && hasPass(request.get('cookie'));
    if (!fromUi && (await callerOf(request, identify!)).role !== 'operator')
      throw new Problem(401, 'Only an operator may decrypt');
    next();
  });

  for (const direction of ['encode', 'decode'] as const) {
    router.post(`/${direction}`, express.json({ limit: '8mb' }), async (request, response) => {
      const given = Payloads.fromObject(body.parse(request.body)).payloads as Payload[];
      const payloads = await codec[direction](given).catch((error: Error) => {
        throw new Problem(400, error.message);
      });
      response.json(Payloads.toObject(Payloads.create({ payloads }), { bytes: String, arrays: true }));
    });
  }
  return router.use(sendProblems(logger));
}
