import { OpenApiGeneratorV31, type RouteConfig } from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { orderSchema } from '../orders/schema.js';
import {
  listQuery,
  orderPage,
  orderPath,
  orderState,
  problem,
  resolution,
  retry,
  signature,
} from './schemas.js';

const json = (schema: z.ZodType, required = true) => ({
  required,
  content: { 'application/json': { schema } },
});

const anyProblem = {
  400: 'Invalid input; `errors` names each field.',
  401: 'No valid token.',
  503: 'Temporal, or a worker that is needed, did not answer in time. Ask again after `Retry-After`.',
};

function operation(
  route: Omit<RouteConfig, 'responses'>,
  answers: Record<number, string>,
  schema: z.ZodType = orderState,
): RouteConfig {
  const responses = Object.entries({ ...anyProblem, ...answers }).map(([status, description]) => {
    const content =
      Number(status) < 400 ? json(schema).content : { 'application/problem+json': { schema: problem } };
    return [status, { description, content }];
  });
  return { ...route, security: [{ bearer: [] }], responses: Object.fromEntries(responses) };
}

function onOrder(
  action: string,
  summary: string,
  answers: Record<number, string>,
  body?: ReturnType<typeof json>,
) {
  const path = `/orders/{id}/${action}`;
  const route = { method: 'post', path, operationId: `${action}Order`, summary } as const;
  const operatorOnly: Record<number, string> = body ? { 403: 'This needs the operator token.' } : {};
  return operation(
    { ...route, request: { params: orderPath, body } },
    { ...answers, ...operatorOnly, 404: 'No such order.' },
  );
}

const prefer = z.object({
  Prefer: z
    .string()
    .optional()
    .meta({ description: '`wait=N`: wait up to N seconds (300 at most) for the end.' }),
});

const routes = [
  operation(
    {
      method: 'post',
      path: '/orders',
      operationId: 'placeOrder',
      summary: 'Place an order',
      request: { headers: prefer, body: json(orderSchema) },
    },
    {
      200: 'The same order was placed before. Nothing ran twice.',
      201: 'Confirmed or cancelled within the wait.',
      202: 'Accepted; follow `Location`.',
      409: 'This id was used with other content.',
      413: 'The body is over 100 kB.',
      429: 'Too many orders are in flight. Ask again after `Retry-After`.',
    },
  ),
  operation(
    {
      method: 'get',
      path: '/orders',
      operationId: 'listOrders',
      summary: 'List orders',
      request: { query: listQuery },
    },
    { 200: 'A page. Pass `next` as `cursor` until it is null.' },
    orderPage,
  ),
  operation(
    {
      method: 'get',
      path: '/orders/{id}',
      operationId: 'getOrder',
      summary: 'Read an order',
      request: { params: orderPath },
    },
    { 200: 'Its state and saga log.', 404: 'No such order.' },
  ),
  onOrder('cancel', 'Cancel an order', { 202: 'It is certain to be undone.', 409: 'It has committed.' }),
  onOrder(
    'retry',
    'Try what is open again, now',
    { 202: 'Being tried.', 409: 'It is on hold, and `unlessHeld` was set.' },
    json(retry, false),
  ),
  onOrder(
    'hold',
    'Stop trying until a retry',
    { 202: 'No try is running.', 409: 'Nothing is open.' },
    json(signature, false),
  ),
  onOrder(
    'resolve',
    'Record that a step was settled by hand',
    { 200: 'Logged.', 409: 'The step is not open, was settled meanwhile, or needs `thenUndo`.' },
    json(resolution),
  ),
  ...Object.entries({
    '/healthz': 'The process is alive',
    '/readyz': 'Temporal is in reach; 503 otherwise',
    '/metrics': 'Metrics for Prometheus; needs a token if one is set',
  }).map(([path, summary]): RouteConfig => ({
    method: 'get',
    path,
    summary,
    responses: { 200: { description: 'Yes.' } },
  })),
];

export function openApiDocument() {
  return new OpenApiGeneratorV31([
    {
      type: 'component',
      componentType: 'securitySchemes',
      name: 'bearer',
      component: { type: 'http', scheme: 'bearer' },
    },
    ...routes.map((route) => ({ type: 'route' as const, route })),
  ]).generateDocument({ openapi: '3.1.0', info: { title: 'Order API', version: '1' } });
}
