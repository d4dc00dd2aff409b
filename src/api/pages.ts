import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import express, { Router } from 'express';
import { openApiDocument } from './openapi.js';

const ours = fileURLToPath(new URL('../../public', import.meta.url));
const swaggerUi = dirname(createRequire(import.meta.url).resolve('swagger-ui-dist/package.json'));

// The browser itself sees to it that a page asks nothing of any other host, and is framed by none.
const policy =
  "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/** The console and the API's documentation. They hold no data, so they need no token. */
export function pageRoutes() {
  return Router()
    .use((_request, response, next) => {
      response.set({ 'content-security-policy': policy, 'x-content-type-options': 'nosniff' });
      next();
    })
    .get('/openapi.json', (_request, response) => response.json(openApiDocument()))
    .get('/docs', (_request, response) => response.sendFile('docs.html', { root: ours }))
    .get('/console', (_request, response) => response.redirect('/'))
    .use('/swagger-ui', express.static(swaggerUi, { index: false }))
    .use(express.static(ours));
}
