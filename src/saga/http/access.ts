import { createHash, timingSafeEqual } from 'node:crypto';
import type { Request, RequestHandler } from 'express';
import { isLoopback } from '../service/address.js';
import { Problem } from './problems.js';

/** A `client` starts, reads and cancels sagas. An `operator` also retries, holds, resolves and decrypts. */
export type Role = 'client' | 'operator';

export interface Caller {
  role: Role;
  /** Goes into the log as `by`, in place of whatever the request says. */
  name?: string;
}

/** Says who sent a request. A string is an operator's name. Nobody is a 401. */
export type Identify = (
  request: Request,
) => Caller | string | undefined | Promise<Caller | string | undefined>;

const digest = (text: string) => createHash('sha256').update(text).digest();

export const matches = (given?: string, secret?: string) =>
  !!given && !!secret && timingSafeEqual(digest(given), digest(secret));

const bearerOf = (request: Request) => /^Bearer +(\S+)$/i.exec(request.get('authorization') ?? '')?.[1];

/** Knows callers by their bearer token. `named` has a token for each operator, by the name that the log is to show. */
export const byToken =
  (tokens: Partial<Record<Role, string>> & { named?: Record<string, string> }): Identify =>
  (request) => {
    const name = Object.entries(tokens.named ?? {}).find(([, token]) =>
      matches(bearerOf(request), token),
    )?.[0];
    if (name) return { role: 'operator', name };
    const role = (['operator', 'client'] as const).find((role) => matches(bearerOf(request), tokens[role]));
    if (role) return { role };
    throw new Problem(401, 'A valid bearer token is needed', { headers: { 'www-authenticate': 'Bearer' } });
  };

const FORWARDING = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip', 'via'];

/** With no sign-in, everybody on this machine is an operator. A web page or a proxy is on it too, and is not. */
export const onThisMachine: Identify = (request) => {
  const { host, origin } = request.headers;
  const peer = request.socket.remoteAddress?.replace(/^::ffff:/, '') ?? '';
  const isForwarded = FORWARDING.some((header) => header in request.headers);
  if (isForwarded || !isLoopback(host?.replace(/:\d+$/, '') ?? '') || !isLoopback(peer))
    throw new Problem(
      403,
      'Only localhost is served without a sign-in. Set a token, or give sagaRouter an identify',
    );
  if (origin !== undefined && origin !== `${request.protocol}://${host}`)
    throw new Problem(403, 'Other origins are not served');
  return { role: 'operator' };
};

/** A browser sends the cookies of a sign-in also with a form that another site posts here. */
function isFromAnotherSite(request: Request) {
  const [site, origin] = [request.get('sec-fetch-site'), request.get('origin')];
  if (request.method === 'GET' || bearerOf(request)) return false;
  if (site) return site !== 'same-origin' && site !== 'none';
  return origin !== undefined && origin.replace(/^https?:\/\//, '') !== request.get('host');
}

export async function callerOf(request: Request, identify: Identify): Promise<Caller> {
  const caller = await identify(request);
  if (!caller) throw new Problem(401, 'Sign in first');
  if (isFromAnotherSite(request)) throw new Problem(403, 'Other origins are not served');
  return typeof caller === 'string' ? { role: 'operator', name: caller } : caller;
}

/** Lets through the callers that have `role`, and leaves each in `response.locals.caller`. */
export const allow =
  (role: Role, identify = onThisMachine): RequestHandler =>
  async (request, response, next) => {
    const caller = await callerOf(request, identify);
    if (caller.role !== 'operator' && caller.role !== role)
      throw new Problem(
        403,
        bearerOf(request) ? "This needs an operator's token, OPERATOR_TOKEN" : 'Only an operator may do this',
      );
    response.locals.caller = caller;
    next();
  };
