import { OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import type { z } from 'zod';
import type { Route } from './route.js';
import { problem } from './schemas.js';

const json = (schema: z.ZodType) => ({ 'application/json': { schema } });

function operationOf({
  method,
  path,
  operationId,
  summary,
  tag,
  role,
  returns,
  answers,
  body,
  ...route
}: Route): RouteConfig {
  const { params, query, headers } = route;
  const all = {
    ...((params ?? query ?? body) && { 400: 'Invalid input; `errors` names each field.' }),
    ...(role && { 401: 'No valid token.' }),
    ...(role === 'operator' && { 403: 'Only an operator may do this.' }),
    ...(role && {
      503: 'Temporal, or a worker that is needed, did not answer in time. Ask again after `Retry-After`.',
    }),
    ...answers,
  };
  const responses = Object.entries(all).map(([status, description]) => [
    status,
    {
      description,
      content:
        Number(status) < 400 ? returns && json(returns) : { 'application/problem+json': { schema: problem } },
    },
  ]);
  return {
    ...{ method, path, operationId, summary },
    tags: tag ? [tag] : undefined,
    security: role ? [{ bearer: [] }] : undefined,
    request: {
      params,
      query,
      headers,
      body: body && { required: body.required, content: json(body.schema) },
    },
    responses: Object.fromEntries(responses),
  };
}

export function openApiDocument(routes: Route[], { title, baseUrl }: { title: string; baseUrl: string }) {
  return new OpenApiGeneratorV31([
    {
      type: 'component',
      componentType: 'securitySchemes',
      name: 'bearer',
      component: { type: 'http', scheme: 'bearer' },
    },
    ...routes.map((route) => ({ type: 'route' as const, route: operationOf(route) })),
  ]).generateDocument({
    openapi: '3.1.0',
    info: { title, version: '1' },
    servers: [{ url: baseUrl || '/' }],
  });
}
