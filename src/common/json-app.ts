import express, { type RequestHandler } from 'express';
import { isLoopback } from '../saga/service/proxy.js';
import { Problem } from './problems.js';

export function newApp() {
  return express().disable('x-powered-by').disable('etag');
}

const utf8 = new TextDecoder('utf-8', { fatal: true });
const bytes = express.raw({ limit: 100_000, type: () => true });

/** Whatever the content type says, since `curl -d` sends JSON as a form. */
export const jsonBody: RequestHandler = (request, response, next) =>
  bytes(request, response, (error?: unknown) => {
    if (error) return next(error);
    try {
      request.body = request.body?.length ? JSON.parse(utf8.decode(request.body)) : undefined;
    } catch (error) {
      return next(new Problem(400, `The body must be JSON, saved as UTF-8: ${(error as Error).message}`));
    }
    next();
  });

/** Loopback is no secret to a web page: it can post there, or point its own host name there. */
export const onlyOwnPages: RequestHandler = (request, _response, next) => {
  const { host, origin } = request.headers;
  if (!isLoopback(request.hostname ?? '')) throw new Problem(403, 'Only localhost is served without a token');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new Problem(403, 'Other origins are not served');
  next();
};
