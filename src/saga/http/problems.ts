import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler, RequestHandler } from 'express';
import { ZodError } from 'zod';
import type { FieldError } from '../client/definition.js';
import type { Logger } from './logger.js';

/** An answer in the form of RFC 9457. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly extra: { headers?: Record<string, string>; errors?: FieldError[] } = {},
  ) {
    super(detail);
  }
}

export const invalidFields = (errors: FieldError[]) =>
  new Problem(400, errors.map(({ field, message }) => `${field}: ${message}`).join('; '), { errors });

export const unavailable = (detail: string) => new Problem(503, detail, { headers: { 'retry-after': '2' } });

export const notFound: RequestHandler = (request) => {
  throw new Problem(404, `There is no ${request.method} at this path`);
};

/** The error handler that answers with a problem. */
export const sendProblems =
  (logger: Logger): ErrorRequestHandler =>
  (error, _request, response, _next) => {
    const problem = problemOf(error);
    if (!problem) logger.error({ err: error }, 'A request failed');
    const { status, message, extra } = problem ?? new Problem(500, 'Something went wrong on our side');
    response
      .status(status)
      .set(extra.headers ?? {})
      .type('application/problem+json')
      .json({
        type: 'about:blank',
        title: STATUS_CODES[status],
        status,
        detail: message,
        errors: extra.errors,
      });
  };

function problemOf(error: Error & { status?: number; type?: string }): Problem | undefined {
  if (error instanceof Problem) return error;
  if (error instanceof ZodError) return invalidInput(error);
  if (error.type === 'entity.too.large') return new Problem(413, 'The body is over the limit of 100 kB');
  if (error.status && error.status < 500) return new Problem(error.status, error.message);
}

function invalidInput({ issues }: ZodError): Problem {
  const errors = issues
    .flatMap((issue) =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => ({ path: [...issue.path, key], message: 'unknown field' }))
        : [issue],
    )
    .slice(0, 100)
    .map(({ path, message }) => ({
      field: path.join('.') || 'body',
      message: message.replace(/.*received undefined$/, 'is required'),
    }));
  return invalidFields(errors);
}
