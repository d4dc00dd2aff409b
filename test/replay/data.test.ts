import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/shop/settings.js';
import { freePorts } from '../support/orders.js';
import { cleanEnv, root, startPart } from '../support/program.js';
import { apiAt, booksOf, scratchFolder } from '../support/shop.js';
import { until } from '../support/until.js';

const folder = join(root, 'test/replay/format-1/data');
const orders = JSON.parse(await readFile(join(folder, 'orders.json'), 'utf8'));

/** The release gave the two orders that ended first a retention of one day, and that day is over. */
function cancelDeletions(dataFolder) {
  const database = new Database(join(dataFolder, 'temporal.db'));
  const { changes } = database
    .prepare("DELETE FROM timer_tasks WHERE visibility_timestamp LIKE '2027-01-03%'")
    .run();
  database.close();
  expect(changes).toBe(2);
}

test("the first release's data folder opens, and each order reads as before and comes to its end", async ({
  onTestFinished,
}) => {
  const env = {
    ...(await freePorts()),
    DATA_DIR: await scratchFolder(onTestFinished),
    RETENTION_DAYS: '36500',
  };
  for (const name of (await readdir(folder)).filter((name) => name.endsWith('.gz')))
    await writeFile(join(env.DATA_DIR, name.slice(0, -3)), gunzipSync(await readFile(join(folder, name))));
  cancelDeletions(env.DATA_DIR);
  const program = await startPart('start', env);
  onTestFinished(() => program.stop('SIGKILL'));
  const api = apiAt(`http://127.0.0.1:${env.PORT}`);
  const books = (id) => booksOf(loadConfig(env), id);

  // The pending order goes on by itself as soon as a worker runs.
  const { pending, ...atRest } = orders;
  for (const [id, before] of Object.entries(atRest)) {
    const { input, ...state } = await api.read(id);
    expect(input).toMatchObject({ id, items: before.order.items });
    expect([state, await books(id)]).toEqual([{ ...before.state, waiting: [] }, before.books]);
  }
  expect((await api.finishes('pending')).log[0]).toEqual(pending.state.log[0]);
  for (const { order } of Object.values(orders)) expect((await api.place(order)).status).toBe(200);
  expect((await api.listed('needs_attention')).sort()).toEqual(['held', 'stuck', 'terminated']);

  await api.act('stuck', 'retry');
  await api.act('terminated', 'retry');
  await api.act('held', 'resolve', { step: 'charge', by: 'clerk', note: 'paid in cash' });
  const end = async (id) => [(await api.finishes(id)).status, await books(id)];
  const undone = { payments: 'do undo', warehouse: 'do undo' };
  expect(await end('pending')).toEqual(['confirmed', orders.confirmed.books]);
  expect(await end('stuck')).toEqual(['cancelled', undone]);
  expect(await end('terminated')).toEqual(['cancelled', { ...undone, delivery: 'do undo' }]);
  expect(await end('held')).toEqual(['cancelled', { ...undone, payments: 'do' }]);

  await until(async () => (await api.listed('cancelled')).length === 4);
  const options = { env: { ...cleanEnv, ...env }, extendEnv: false };
  const { stdout } = await execa(process.execPath, ['dist/cli.js', 'reconcile', '--json'], options);
  expect(JSON.parse(stdout)).toMatchObject({ checked: 6, findings: [] });
});
