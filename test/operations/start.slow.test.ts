import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig } from '../../src/shop/settings.js';
import { shopApp } from '../../src/shop/app.js';
import { alertRules } from '../../src/saga/http/index.js';
import { listen } from '../../src/saga/http/listen.js';
import { quickServer } from '../../src/saga/app/server/server-tuning.js';
import { clientFor, freePorts } from '../support/orders.js';
import { cleanEnv, startPart, startProgram } from '../support/program.js';
import { anOrder, apiAt, booksOf, scratchFolder } from '../support/shop.js';
import { until } from '../support/until.js';

const run = (args, env) =>
  execa(process.execPath, args, { env: { ...cleanEnv, ...env }, extendEnv: false, reject: false });
const isFree = (port) =>
  listen(undefined, '127.0.0.1', Number(port), '').then(
    (close) => close().then(() => true),
    () => false,
  );

function expectTheDemo({ stdout }) {
  expect(stdout.match(/^ {2}[✓✗].*/gm).map((line) => line.trim())).toEqual([
    '✓ charge, ✓ reserve, ✓ book',
    '✓ charge, ✗ reserve, ↩ charge',
    '✓ charge, ✓ reserve, ✗ book, ↩ reserve, ↩ charge',
    '✓ charge, ✓ reserve, ✓ points (+12), ✗ book, ↩ points (−12), ↩ reserve, ↩ charge',
  ]);
  expect(stdout).toMatch(/charged: 59 €.*\n +points: +0\n +stock: +0 headphones, 5 charger, 2 speaker/);
}

test('the very first order is kept for the whole retention', async ({ onTestFinished }) => {
  const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onTestFinished) };
  const [program, api, order] = [
    await startPart('start', env),
    apiAt(`http://127.0.0.1:${env.PORT}`),
    anOrder(),
  ];
  onTestFinished(() => program.stop('SIGKILL'));
  await api.place(order);
  await api.finishes(order.id);
  await program.stop();

  // Only the server's own timer tells when it will delete a run.
  const database = new Database(join(env.DATA_DIR, 'temporal.db'));
  const { last } = database.prepare('SELECT max(visibility_timestamp) AS last FROM timer_tasks').get();
  database.close();
  expect(Math.round((Date.parse(last) - Date.now()) / 86_400_000)).toBe(3650);
});

test('npm start runs everything, survives kill -9 with its orders, and leaves no process', async ({
  onTestFinished,
}) => {
  const ports = await freePorts();
  const env = {
    ...ports,
    DATA_DIR: await scratchFolder(onTestFinished),
    RETRY_INTERVAL_MS: '50',
    STEP_ATTEMPTS: '100',
  };
  const config = loadConfig(env);
  const api = apiAt(`http://127.0.0.1:${env.PORT}`);
  const allPortsFree = async () => (await Promise.all(Object.values(ports).map(isFree))).every(Boolean);

  const first = await startProgram(['npm', 'start'], env);
  onTestFinished(() => first.stop('SIGKILL'));
  const curl = await execa({ shell: true })(/^curl .*/m.exec(first.output)[0]);
  expect(JSON.parse(curl.stdout).status).toBe('confirmed');
  for (let time = 0; time < 2; time++) expectTheDemo(await run(['dist/cli.js', 'demo'], env));
  await until(async () => (await api.listed()).length === 9);

  const order = anOrder();
  await apiAt(`http://127.0.0.1:${Number(env.SERVICES_PORT) + 3}`).call('PUT', `/faults/${order.id}`, {
    kind: 'lose_reply',
  });
  await api.place(order);
  await until(async () => (await api.read(order.id)).log[2]?.error);
  await first.stop('SIGKILL');
  await until(allPortsFree);

  const second = await startPart('start', env);
  onTestFinished(() => second.stop('SIGKILL'));
  expect((await api.read('1001')).status).toBe('confirmed');
  await api.finishes(order.id);
  expect(await booksOf(config, order.id)).toEqual({ payments: 'do', warehouse: 'do', delivery: 'do' });
  const { config: namespace } = await clientFor(config).workflowService.describeNamespace({
    namespace: 'default',
  });
  expect(Number(namespace.workflowExecutionRetentionTtl.seconds)).toBe(3650 * 86_400);

  expect(await second.stop('SIGINT')).toBe(0);
  expect(await allPortsFree()).toBe(true);
});

test('the demo works with nothing running', async () =>
  expectTheDemo(await run(['dist/cli.js', 'demo'], await freePorts())));

test.for(['PORT', 'EMBEDDED_UI_PORT'])('a taken %s is named', async (name, { onTestFinished }) => {
  const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onTestFinished) };
  onTestFinished(await listen(undefined, '127.0.0.1', Number(env[name]), name));
  expect(await run(['dist/cli.js', 'start'], env)).toMatchObject({
    exitCode: 1,
    stderr: `Port ${env[name]} is in use. Stop the program that has it, or set ${name} to another port.`,
  });
});

test('without a token the API refuses to listen off loopback', async () => {
  expect(await run(['dist/api.js'], { HOST: '0.0.0.0' })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('API_TOKEN'),
  });
});

test.each([
  { STEP_TIMEOUT_MS: '10s' },
  { STEP_ATTEMPTS: '0' },
  { SAGA_MODE: 'fast' },
  { PAYMENTS_URL: 'localhost:4001' },
  { PAYMENTS_URL: 'https://user:secret@pay.example' },
  { ENCRYPTION_KEYS: 'k1:c2hvcnQ=' },
  { ENCRYPTION_KEYS: 'no-id' },
  { OPERATOR_TOKEN: 'same', API_TOKEN: 'same' },
])('the wrong setting %o is named', (env) => {
  expect(() => loadConfig(env)).toThrow(new RegExp(`^${Object.keys(env)[0]}: `));
});

test('settings read the same with spaces, capitals, a final slash or no value', () => {
  const { SAGA_MODE, services, PORT } = loadConfig({
    SAGA_MODE: ' Express\r',
    PORT: '',
    MAIL_URL: 'https://mail.example/v1/',
  });
  expect([SAGA_MODE, PORT, services.mail.url]).toEqual(['express', 3000, 'https://mail.example/v1/emails']);
});

test('compose gives Temporal the same dynamic settings as the embedded server', () => {
  const file = parse(readFileSync('deploy/dynamic-config.yaml', 'utf8'));
  expect(Object.fromEntries(Object.entries(file).map(([key, [{ value }]]) => [key, value]))).toEqual(
    quickServer.settings,
  );
});

test("the shop's alert rules are those that its definition gives", () => {
  expect(parse(readFileSync('deploy/alerts.yml', 'utf8'))).toEqual(parse(alertRules(shopApp({}).sagas)));
});
