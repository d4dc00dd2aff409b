import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect, createSecureServer } from 'node:http2';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { anOrder, scratchFolder, startShop } from '../support/shop.js';

test('API and worker reach Temporal over TLS, with their API key on every call', async ({
  onTestFinished,
}) => {
  const cwd = await scratchFolder(onTestFinished);
  await execa({
    cwd,
  })`openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=temporal.test
    -addext subjectAltName=DNS:temporal.test -addext basicConstraints=critical,CA:FALSE`;
  const shop = await startShop({}, { parts: [] });
  onTestFinished(shop.stop);

  // A front door like Temporal Cloud's: it ends TLS and sees each call's key.
  const keys = new Set();
  const temporal = connect(`http://${shop.temporal.address}`).on('error', () => {});
  const door = createSecureServer({
    key: await readFile(`${cwd}/key.pem`),
    cert: await readFile(`${cwd}/cert.pem`),
  });
  door.on('stream', (stream, headers) => {
    keys.add(headers.authorization);
    const call = temporal.request({ ...headers, ':scheme': 'http' }).on('error', () => {});
    let trailers = {};
    call.on('trailers', (sent) => (trailers = sent));
    call.on('response', (head) => {
      if (stream.destroyed) return;
      const endStream = 'grpc-status' in head;
      stream.respond(head, { endStream, waitForTrailers: !endStream });
      if (!endStream) call.pipe(stream.on('wantTrailers', () => stream.sendTrailers(trailers)));
    });
    stream.on('error', () => {}).pipe(call);
  });
  await once(door.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (door.close(), temporal.destroy()));

  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${door.address().port}`,
    TEMPORAL_API_KEY: 'a-key',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: `${cwd}/cert.pem`,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
  };
  await Promise.all([shop.launch('api', env), shop.launch('worker', env)]);
  expect((await shop.place(anOrder(), 30)).body.status).toBe('confirmed');
  expect([...keys]).toEqual(['Bearer a-key']);
});
