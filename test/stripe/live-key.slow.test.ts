import { execa } from 'execa';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/shop/settings.js';
import { freePorts } from '../support/orders.js';
import { cleanEnv, root, startPart } from '../support/program.js';
import { anOrder, apiAt, scratchFolder } from '../support/shop.js';
import { startFake } from './fake/server.js';
import { booksAt, clientAt, TAKEN } from './support/books.js';

const fake = await startFake({ key: 'sk_live_madeUp' });
afterAll(fake.close);
const live = {
  ...(await freePorts()),
  DATA_DIR: await scratchFolder(afterAll),
  STRIPE_SECRET_KEY: fake.key,
  STRIPE_API_URL: fake.url,
};
const named = { WAREHOUSE_URL: 'stand-in', DELIVERY_URL: 'stand-in', LOYALTY_URL: 'none', MAIL_URL: 'none' };
const saga = (command, env) =>
  execa(process.execPath, ['dist/cli.js', command], {
    cwd: root,
    env: { ...cleanEnv, ...env },
    extendEnv: false,
    reject: false,
    timeout: 60_000,
  });

test('with a live key, the shop starts only when its other services are named', async () => {
  const { exitCode, stderr } = await saga('start', live);
  expect(exitCode).toBeGreaterThan(0);
  expect(stderr.match(/\w+_URL(?=: must be)/g).sort()).toEqual(Object.keys(named).sort());
});

test('with a live key there is no demo', async () => {
  const { exitCode, stderr } = await saga('demo', { ...live, ...named });
  expect(exitCode).toBeGreaterThan(0);
  expect(stderr).toContain('no demo with a live STRIPE_SECRET_KEY');
});

test('with a live key, orders are paid but there are no trials and no faults', async () => {
  const program = await startPart('start', { ...live, ...named });
  onTestFinished(() => program.stop());
  const api = apiAt(`http://127.0.0.1:${live.PORT}`);
  const warehouse = apiAt(loadConfig({ ...live, ...named }).services.warehouse.base);
  const fault = { step: 'reserve', kind: 'refuse' };
  const order = anOrder({ paymentMethod: 'pm_card_visa' });

  expect((await api.call('GET', '/trial')).status).toBe(404);
  expect((await api.call('PUT', `/faults/${order.id}`, fault)).status).toBe(404);
  expect((await warehouse.call('GET', '/stock')).status).toBe(200);
  expect((await warehouse.call('PUT', `/faults/${order.id}`, { kind: 'refuse' })).status).toBe(404);
  expect((await api.run(order)).status).toBe('confirmed');
  expect(await booksAt(clientAt(fake.url, fake.key)).money(order.id)).toEqual([TAKEN]);
  expect(program.output).not.toContain(fake.key);
});
