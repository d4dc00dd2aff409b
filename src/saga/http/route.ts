import { Router, type Request, type RequestHandler, type Response } from 'express';
import type { z } from 'zod';
import { allow, type Caller, type Identify, type Role } from './access.js';
import { jsonBody } from './json-body.js';

/** For the API's page, which would otherwise make up values from the schemas that no saga can have. */
export interface Examples {
  id?: string;
  /** By their titles. */
  bodies?: Record<string, unknown>;
  /** By their status. */
  answers?: Record<number, unknown>;
}

/** One row of the table from which both the router and the OpenAPI file are made. */
export interface Route {
  method: 'get' | 'post';
  /** With parameters as `{id}`. */
  path: string;
  operationId: string;
  summary: string;
  tag?: string;
  /** Absent: open to all. */
  role?: Role;
  params?: z.ZodObject;
  query?: z.ZodObject;
  headers?: z.ZodObject;
  /** `isLenient`: a body that is not JSON counts as none. */
  body?: { schema: z.ZodType; required: boolean; isLenient?: boolean };
  /** The body of each answer below 400, if that is JSON. */
  returns?: z.ZodType;
  examples?: Examples;
  /** What each status means. */
  answers: Record<number, string>;
  handle(request: Request, response: Response, caller: Caller): unknown;
}

const lenientBody: RequestHandler = (request, response, next) =>
  jsonBody(request, response, (error?: unknown) => {
    if (error) request.body = undefined;
    next();
  });

export function routerOf(routes: Route[], identify?: Identify) {
  const router = Router();
  for (const { method, path, role, body, handle } of routes) {
    const before = [
      ...(role ? [allow(role, identify)] : []),
      ...(body ? [body.isLenient ? lenientBody : jsonBody] : []),
    ];
    router[method](path.replace(/\{(\w+)\}/g, ':$1'), ...before, (request, response) =>
      handle(request, response, response.locals.caller),
    );
  }
  return router;
}
