import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import express, { Router, type RequestHandler } from 'express';

// The build writes the pages there, and this path leads to it from the source too.
const ours = fileURLToPath(new URL('../../../dist/console', import.meta.url));
const swaggerUi = dirname(createRequire(import.meta.url).resolve('swagger-ui-dist/package.json'));

// The browser itself sees to it that a page asks nothing of any other host, and is framed by none.
const headers = {
  'content-security-policy':
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
  'x-content-type-options': 'nosniff',
};

/** A page's links are relative, so that it works under any path, and its own address must end as they expect. */
const page =
  (file: string, path: string): RequestHandler =>
  (request, response) => {
    const address = request.baseUrl + path;
    if (request.originalUrl.split('?')[0] !== address) response.redirect(address);
    else response.set(headers).sendFile(file, { root: ours });
  };

/** The console and the API's documentation. They hold no data, so they need no sign-in. */
export function pageRoutes() {
  const files = (folder: string) =>
    express.static(folder, {
      index: false,
      redirect: false,
      setHeaders: (response) => response.set(headers),
    });
  return Router()
    .get(['/', '/console'], page('index.html', '/'))
    .get('/docs', page('docs.html', '/docs'))
    .use('/swagger-ui', files(swaggerUi))
    .use('/console', files(ours));
}
