import express, { type RequestHandler } from 'express';
import { invalidFields, Problem } from './problems.js';

const MAX_DEPTH = 64;

const utf8 = new TextDecoder('utf-8', { fatal: true });
const bytes = express.raw({ limit: 100_000, type: () => true });

/** Reads JSON whatever the content type says, since `curl -d` sends it as a form. */
export const jsonBody: RequestHandler = (request, response, next) =>
  bytes(request, response, (error?: unknown) => {
    if (error) return next(error);
    if (request.body && !Buffer.isBuffer(request.body) && !request.is('json'))
      return next(new Problem(415, 'Send the body with Content-Type: application/json'));
    try {
      // The app around this router may have parsed it already.
      if (Buffer.isBuffer(request.body))
        request.body = request.body.length ? JSON.parse(utf8.decode(request.body)) : undefined;
    } catch (error) {
      return next(new Problem(400, `The body must be JSON, saved as UTF-8: ${(error as Error).message}`));
    }
    next(flawIn(request.body, []));
  });

function flawIn(value: unknown, path: string[]): Problem | undefined {
  // By the time we see such a number, parsing has changed its last digits.
  if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    const message = 'is a number too long for JSON to carry exactly: send it as text, in quotes';
    return invalidFields([{ field: path.join('.') || 'body', message }]);
  }
  if (typeof value !== 'object' || value === null) return undefined;
  if (path.length === MAX_DEPTH)
    return invalidFields([{ field: path[0]!, message: `is over ${MAX_DEPTH} levels deep` }]);
  for (const [key, inner] of Object.entries(value)) {
    const flaw = flawIn(inner, [...path, key]);
    if (flaw) return flaw;
  }
}
