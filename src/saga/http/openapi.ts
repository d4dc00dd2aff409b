import { STATUS_CODES } from 'node:http';
import { pascalCase } from 'change-case';
import { z } from 'zod';
import type { Route } from './route.js';
import { problem } from './schemas.js';

/** A user's schema may hold what JSON Schema cannot say, such as a custom check. That part then allows anything. */
const jsonSchemaOf = (schema: z.ZodType, io: 'input' | 'output') =>
  z.toJSONSchema(schema, { io, unrepresentable: 'any' });

export function openApiDocument(routes: Route[], { title, baseUrl }: { title: string; baseUrl: string }) {
  const schemas: Record<string, unknown> = {};

  function content(
    schema: z.ZodType,
    fallbackName: string,
    examples: Record<string, unknown> = {},
    type = 'application/json',
  ) {
    const name = schema.meta()?.title ?? fallbackName;
    const $ref = `#/components/schemas/${name}`;
    const { $schema, ...converted } = jsonSchemaOf(schema, 'input');
    // A recursive schema's references start at its own root, which is not the document's.
    schemas[name] = JSON.parse(JSON.stringify(converted).replaceAll('"$ref":"#', `"$ref":"${$ref}`));
    const given = Object.entries(examples).flatMap(([title, value]) =>
      value === undefined ? [] : [[title, { value }]],
    );
    return {
      [type]: { schema: { $ref }, examples: given.length > 0 ? Object.fromEntries(given) : undefined },
    };
  }

  function operationOf(route: Route) {
    const { operationId, summary, tag, role, body, returns, examples } = route;
    const responses = Object.entries(answersOf(route)).map(([status, description]) => [
      status,
      {
        description,
        content:
          Number(status) >= 400
            ? content(
                problem,
                'Problem',
                {
                  Example: {
                    type: 'about:blank',
                    title: STATUS_CODES[status],
                    status: Number(status),
                    detail: description,
                  },
                },
                'application/problem+json',
              )
            : returns &&
              content(returns, `${pascalCase(operationId)}Response`, {
                Example: examples?.answers?.[Number(status)],
              }),
      },
    ]);
    return {
      operationId,
      summary,
      tags: tag && [tag],
      security: role && [{ bearer: [] }],
      parameters: [
        ...parametersOf('path', route.params).map((parameter) => ({ ...parameter, example: examples?.id })),
        ...parametersOf('query', route.query),
        ...parametersOf('header', route.headers),
      ],
      requestBody: body && {
        required: body.required,
        content: content(body.schema, `${pascalCase(operationId)}Request`, examples?.bodies),
      },
      responses: Object.fromEntries(responses),
    };
  }

  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method] = operationOf(route);
  const components = { schemas, securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } };
  return {
    openapi: '3.1.0',
    info: { title, version: '1' },
    servers: [{ url: baseUrl || '/' }],
    paths,
    components,
  };
}

function parametersOf(place: 'path' | 'query' | 'header', object?: z.ZodObject) {
  const properties = Object.entries((object && jsonSchemaOf(object, 'output').properties) ?? {});
  return properties.map(([name, schema]) => ({
    name,
    in: place,
    required: place === 'path',
    description: (schema as { description?: string }).description,
    schema,
  }));
}

const answersOf = ({ params, query, body, role, answers }: Route) => ({
  ...((params ?? query ?? body) && { 400: 'Invalid input; `errors` names each field.' }),
  ...(role && { 401: 'No valid token.' }),
  ...(role === 'operator' && { 403: 'Only an operator may do this.' }),
  ...(role && {
    503: 'Temporal, or a worker that is needed, did not answer in time. Ask again after `Retry-After`.',
  }),
  ...answers,
});
