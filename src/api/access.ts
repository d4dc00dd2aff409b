import { createHash, timingSafeEqual } from 'node:crypto';
import type { Request, RequestHandler } from 'express';
import type { Config } from '../common/config.js';
import { isLoopback } from '../saga/service/proxy.js';
import { Problem } from '../common/problems.js';
import { SetupError } from '../common/process.js';

export type Role = 'shop' | 'operator';

const digest = (text: string) => createHash('sha256').update(text).digest();

export const matches = (given?: string, secret?: string) =>
  !!given && !!secret && timingSafeEqual(digest(given), digest(secret));

export const bearerOf = (request: Request) =>
  /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];

export const hasTokens = (config: Config) => !!(config.API_TOKEN ?? config.OPERATOR_TOKEN);

export const unauthorized = (detail: string) =>
  new Problem(401, detail, { headers: { 'www-authenticate': 'Bearer' } });

export function assertSafeToListen(config: Config) {
  if (hasTokens(config) || isLoopback(config.HOST)) return;
  throw new SetupError(`HOST: ${config.HOST} is not loopback, so set API_TOKEN, OPERATOR_TOKEN or both`);
}

/** Operators may do all that the shop may. With no token set, everybody on this machine is an operator. */
export function allow(role: Role, config: Config): RequestHandler {
  return (request, _response, next) => {
    const token = bearerOf(request);
    if (!hasTokens(config) || matches(token, config.OPERATOR_TOKEN)) return next();
    if (!matches(token, config.API_TOKEN)) throw unauthorized('A valid bearer token is needed');
    if (role === 'operator') throw new Problem(403, 'This needs OPERATOR_TOKEN');
    next();
  };
}
