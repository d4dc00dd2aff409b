import { readFile } from 'node:fs/promises';
import { createSecureServer } from 'node:http2';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { openFrontDoor } from '../support/front-door.js';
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
  const server = createSecureServer({
    key: await readFile(`${cwd}/key.pem`),
    cert: await readFile(`${cwd}/cert.pem`),
  });
  const door = await openFrontDoor(
    server,
    shop.temporal.address,
    (headers) => void keys.add(headers.authorization),
  );
  onTestFinished(door.close);

  const env = {
    TEMPORAL_ADDRESS: door.address,
    TEMPORAL_API_KEY: 'a-key',
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: `${cwd}/cert.pem`,
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
  };
  await Promise.all([shop.launch('api', env), shop.launch('worker', env)]);
  expect((await shop.place(anOrder(), 30)).body.status).toBe('confirmed');
  expect([...keys]).toEqual(['Bearer a-key']);
});
