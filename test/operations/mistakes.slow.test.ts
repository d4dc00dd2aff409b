import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { cp, readFile, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/shop/settings.js';
import { freePorts, orderSagas } from '../support/orders.js';
import { cleanEnv, root, startProgram } from '../support/program.js';
import { anOrder, apiAt, scratchFolder, startShop } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure } from '../support/wire.js';

/** Runs a program that should refuse to start. */
const refusal = (args, env) =>
  execa(process.execPath, args, {
    env: { ...cleanEnv, ...env },
    extendEnv: false,
    reject: false,
    timeout: 20_000,
  });
const canMount = !(await execa({ reject: false })`unshare --map-root-user --mount true`).failed;

describe('a service that is not named', () => {
  const real = Object.fromEntries(
    ['WAREHOUSE', 'LOYALTY', 'DELIVERY', 'MAIL'].map((name) => [`${name}_URL`, 'http://127.0.0.1:9']),
  );

  test.concurrent.each([
    [
      'worker',
      { NODE_ENV: 'production', ...real, PAYMENT_URL: 'http://127.0.0.1:9' },
      'Is PAYMENT_URL meant?',
    ],
    ['api', { HOST: '0.0.0.0', API_TOKEN: 'token', ...real }, 'stand-in or none'],
    ['api', { NODE_ENV: 'production', PAYMENTS_ULR: 'http://127.0.0.1:9' }, 'Is PAYMENTS_ULR meant?'],
  ])('stops the %s of a real shop (%#)', async (part, env, hint) => {
    const { exitCode, stderr } = await refusal([`dist/${part}.js`], { ...(await freePorts()), ...env });
    expect([exitCode, stderr.split('\n')[0]]).toEqual([1, expect.stringMatching(/^PAYMENTS_URL: /)]);
    expect(stderr).toContain(hint);
  });

  test('is not filled in by compose', async () => {
    const { environment } = parse(await readFile('docker-compose.yml', 'utf8'), { merge: true }).services
      .worker;
    expect(Object.keys(environment).filter((name) => name.endsWith('_URL'))).toEqual(['WEB_UI_URL']);
    const { services } = loadConfig({ SERVICES_HOST: environment.SERVICES_HOST, PAYMENTS_URL: 'Stand-in' });
    expect(services.payments).toMatchObject({ base: 'http://services:4001', bundled: true });
  });
});

test('behind a proxy and beside a newer SDK it starts, and keeps a second start out of its folder', async ({
  onTestFinished,
}) => {
  const [ports, copy] = [await freePorts(), await scratchFolder(onTestFinished)];
  await cp(join(root, 'dist'), join(copy, 'dist'), { recursive: true });
  await symlink(join(root, 'node_modules'), join(copy, 'node_modules'));
  await cp(join(root, 'package.json'), join(copy, 'package.json'));
  const bundle = join(copy, 'dist/workflow-bundle.js');
  await writeFile(
    bundle,
    (await readFile(bundle, 'utf8')).replace(/"sdkVersion":"[^"]+"/, '"sdkVersion":"1.0.0"'),
  );

  // Only the proxy knows the mail service's name. It answers in that service's place.
  const asked = [];
  const proxy = createServer(({ url }, response) => (asked.push(url), response.writeHead(202).end()));
  proxy.on('connect', ({ url }, socket) => (asked.push(url), socket.destroy()));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => proxy.close().closeAllConnections());
  const proxyUrl = `http://127.0.0.1:${proxy.address().port}`;
  const env = {
    ...ports,
    DATA_DIR: join(copy, 'data'),
    http_proxy: proxyUrl,
    https_proxy: proxyUrl,
    MAIL_URL: 'http://mail.test',
    EVENT_WEBHOOK_URL: 'https://events.test',
  };
  const program = await startProgram([process.execPath, 'dist/cli.js', 'start'], env, copy);
  onTestFinished(() => program.stop('SIGKILL'));

  expect(
    (await apiAt(`http://127.0.0.1:${ports.PORT}`).run(anOrder({ email: 'ana@example.com' }))).status,
  ).toBe('confirmed');
  await until(() => asked.length > 1);
  expect(new Set(asked)).toEqual(new Set(['http://mail.test/emails', 'events.test:443']));

  const second = await refusal(['dist/cli.js', 'start'], { ...(await freePorts()), DATA_DIR: env.DATA_DIR });
  expect([second.exitCode, second.stderr]).toEqual([
    1,
    expect.stringContaining('is in use by another start'),
  ]);
});

test.runIf(canMount)('on a full disk it is not ready, says why, and recovers', async ({ onTestFinished }) => {
  const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onTestFinished) };
  const script = 'mount -t tmpfs -o size=64m none "$DATA_DIR" && exec "$0" dist/cli.js start';
  const program = await startProgram(
    ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, process.execPath],
    env,
  );
  onTestFinished(() => program.stop('SIGKILL'));
  const api = apiAt(`http://127.0.0.1:${env.PORT}`);
  const filler = `/proc/${program.pid}/root${env.DATA_DIR}/filler`;

  await expect(writeFile(filler, Buffer.alloc(64 * 2 ** 20))).rejects.toThrow('ENOSPC');
  expect([(await api.call('GET', '/readyz')).status, (await api.place(anOrder())).status]).toEqual([
    503, 503,
  ]);
  await until(() => program.output.includes('The disk that holds DATA_DIR is full'));
  await writeFile(filler, '');
  expect((await api.run(anOrder())).status).toBe('confirmed');
});

test('a worker whose metrics port is taken just after it looked takes another', async () => {
  // The check that a port is free passes, and then the port is taken, as when two workers start together.
  const script = `
    import net from 'node:net';
    import { loadConfig } from './dist/shop/settings.js';
    import { installRuntime } from './dist/saga/app/runtime.js';
    const config = loadConfig();
    const { listen } = net.Server.prototype;
    net.createServer().listen(config.WORKER_METRICS_PORT, '127.0.0.1');
    net.Server.prototype.listen = function (options, ...rest) {
      this.address = () => ({ port: options.port || net.Server.prototype.address.call(this).port });
      return listen.call(this, { ...options, port: 0 }, ...rest);
    };
    await new Promise(setImmediate);
    console.log((await fetch(await installRuntime('127.0.0.1', config.WORKER_METRICS_PORT))).status);
    process.exit();`;
  expect(await refusal(['--input-type=module', '--eval', script], await freePorts())).toMatchObject({
    stdout: '200',
  });
});

test('other bytes under the same key id stop a start, and harm no order where they do run', async ({
  onTestFinished,
}) => {
  const [right, wrong] = [0, 1].map(() => ({ ENCRYPTION_KEYS: `k:${randomBytes(32).toString('base64')}` }));
  const shop = await startShop({ ...right, STEP_ATTEMPTS: '5', RETRY_INTERVAL_MS: '100' }, { parts: [] });
  onTestFinished(shop.stop);
  // With no order stored, nothing tells the wrong key from the right one. Each worker waits its turn, frozen.
  const astray = await shop.launch('worker', wrong);
  process.kill(astray.pid, 'SIGSTOP');
  const worker = await shop.launch('worker');
  const sagas = orderSagas(shop.client, shop.config);
  const order = anOrder();
  const id = `order-${order.id}`;
  shop.wire.on(order.id, 'reserve', ({ nth }) => ({
    ...failure,
    headers: { 'retry-after': nth === 1 ? '3' : '0' },
  }));
  await sagas.start(id, [order], { workflowTaskTimeout: '2s' });
  await until(async () => (await sagas.state(id)).log[1]?.error);

  await worker.stop();
  process.kill(astray.pid, 'SIGCONT');
  await until(async () =>
    (await shop.handle(order.id).fetchHistory()).events.some(
      (event) => event.activityTaskFailedEventAttributes,
    ),
  );
  await astray.stop();
  const refused = await refusal(['dist/worker.js'], { ...shop.env, ...wrong });
  expect([refused.exitCode, refused.stderr]).toEqual([
    1,
    expect.stringContaining('other bytes under the id k'),
  ]);
  const keyless = await refusal(['dist/worker.js'], { ...shop.env, ENCRYPTION_KEYS: '' });
  expect([keyless.exitCode, keyless.stderr]).toEqual([
    1,
    expect.stringContaining('ENCRYPTION_KEYS is not set'),
  ]);

  await shop.launch('worker');
  expect((await sagas.wait(id)).status).toBe('cancelled');
  expect(await shop.books(order.id)).toEqual({ payments: 'do undo' });
});
