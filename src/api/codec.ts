import { createHmac } from 'node:crypto';
import type { Payload } from '@temporalio/common';
import proto from '@temporalio/proto';
import express, { Router } from 'express';
import { z } from 'zod';
import type { Config } from '../common/config.js';
import { Problem } from '../common/problems.js';
import { EncryptionCodec } from '../temporal/encryption.js';
import { allow, bearerOf, matches, unauthorized } from './access.js';

const { Payloads } = proto.temporal.api.common.v1;
const COOKIE = 'saga_codec';
const SESSION_MS = 8 * 3_600_000;

const body = z.object({
  payloads: z.array(
    z.object({ metadata: z.record(z.string(), z.string()).optional(), data: z.string().optional() }),
  ),
});

/**
 * Temporal's codec server protocol, for operators only. The CLI can send their token. The Web UI cannot,
 * so it sends a cookie, which the console fetches and which opens nothing else.
 */
export function codecRoutes(config: Config, keys: NonNullable<Config['ENCRYPTION_KEYS']>) {
  const codec = new EncryptionCodec(keys);
  const { OPERATOR_TOKEN, WEB_UI_URL } = config;
  const uiOrigin = WEB_UI_URL && new URL(WEB_UI_URL).origin;
  const passUntil = (time: number) =>
    `${time}.${createHmac('sha256', OPERATOR_TOKEN!).update(`codec ${time}`).digest('hex')}`;

  function hasPass(cookies = '') {
    const [, pass, time] = new RegExp(`(?:^|; )${COOKIE}=((\\d+)\\.\\w+)`).exec(cookies) ?? [];
    return Number(time) > Date.now() && matches(pass, passUntil(Number(time)));
  }

  const router = Router().use((request, response, next) => {
    if (uiOrigin && request.get('origin') === uiOrigin) {
      response.set({
        'access-control-allow-origin': uiOrigin,
        'access-control-allow-credentials': 'true',
        'access-control-allow-headers': 'authorization, authorization-extras, content-type, x-namespace',
      });
    }
    if (request.method === 'OPTIONS') return void response.status(204).end();
    if (!OPERATOR_TOKEN) throw unauthorized('The codec is closed until OPERATOR_TOKEN is set');
    next();
  });

  router.post('/session', allow('operator', config), (request, response) => {
    const secure = request.get('origin')?.startsWith('https:');
    const options = {
      httpOnly: true,
      sameSite: 'strict',
      path: '/codec',
      maxAge: SESSION_MS,
      secure,
    } as const;
    response
      .cookie(COOKIE, passUntil(Date.now() + SESSION_MS), options)
      .status(204)
      .end();
  });

  router.use((request, _response, next) => {
    const fromUi = request.get('origin') === uiOrigin && hasPass(request.get('cookie'));
    next(
      fromUi || matches(bearerOf(request), OPERATOR_TOKEN)
        ? undefined
        : unauthorized('This needs OPERATOR_TOKEN'),
    );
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
  return router;
}
