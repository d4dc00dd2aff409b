import express, { type RequestHandler } from 'express';
import { isLoopback } from './listen.js';
import { Problem } from './problems.js';

export function newApp() {
  return express().disable('x-powered-by').disable('etag');
}

/** Whatever the content type says, since `curl -d` sends JSON as a form. */
export const jsonBody = express.json({ limit: 100_000, type: () => true });

/** Loopback is no secret to a web page: it can post there, or point its own host name there. */
export const onlyOwnPages: RequestHandler = (request, _response, next) => {
  const { host, origin } = request.headers;
  if (!isLoopback(request.hostname ?? '')) throw new Problem(403, 'Only localhost is served without a token');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new Problem(403, 'Other origins are not served');
  next();
};
