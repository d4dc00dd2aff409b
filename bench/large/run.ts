// Times sagas of thousands of steps through `saga start` and its HTTP API, and judges each by the provider's books.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { execa } from 'execa';
import { request } from 'undici';
import { embeddedServer } from '../../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../../src/saga/app/server/temporal-server.js';
import { freePorts } from '../../test/support/orders.js';
import { cleanEnv, startProgram } from '../../test/support/program.js';
import { scratchFolder } from '../../test/support/shop.js';
import { until } from '../../test/support/until.js';
import { median, time } from '../load.js';
import { compare, figure, markdown, withSpread } from '../report.js';

const WIDE = { count: 2000, width: 500, batch: 100 };
const [WARM_UPS, ROUNDS] = [5, 25];
const commands = {
  ours: ['dist/cli.js', 'start', '--config', 'bench/large/saga.config.js'],
  plain: ['bench/large/plain-server.js'],
};

const json = async (url, options = {}) => (await request(url, options)).body.json();

async function startStack(command, onStop) {
  const base = { ...(await freePorts()), DATA_DIR: await scratchFolder(onStop), LOG_LEVEL: 'warn' };
  const temporal = await startTemporal({ file: join(base.DATA_DIR, 'temporal.db'), tuning: embeddedServer });
  onStop(temporal.stop);
  const env = { ...base, TEMPORAL_ADDRESS: temporal.address };
  async function launch(args) {
    const program = await startProgram([process.execPath, ...args], env);
    onStop(() => program.stop('SIGKILL'));
    return program;
  }
  await launch(['bench/large/provider.js']);
  let app = await launch(command);
  const url = `http://127.0.0.1:${env.PORT}`;
  const books = (id) => json(`http://127.0.0.1:${env.SERVICES_PORT}/books/${id}`);
  const place = (input) =>
    json(`${url}/payrolls`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', prefer: 'wait=290' },
      body: JSON.stringify(input),
    });

  /** With `killAt`, the process of API and worker is killed once that many payouts are made. */
  async function run({ killAt = undefined, ...shape }) {
    const input = { id: crypto.randomUUID().slice(0, 8), ...shape };
    const began = Date.now();
    if (killAt) {
      place(input).catch(() => {});
      await until(async () => (await books(input.id)).paid >= killAt, undefined, 290_000);
      await app.stop('SIGKILL');
      app = await launch(command);
    }
    const { status } = await place(input);
    const ended = Date.now();
    const { paid, standing, refusedAt } = await books(input.id);
    assert.deepEqual(
      { status, paid, standing },
      {
        status: input.refused ? 'cancelled' : 'confirmed',
        paid: input.count,
        standing: input.refused ? 0 : input.count,
      },
    );
    return { id: input.id, ms: ended - began, undoMs: ended - refusedAt };
  }
  async function get(path) {
    const response = await fetch(url + path);
    await response.text();
    return response;
  }
  const show = (id) =>
    execa(process.execPath, ['dist/cli.js', 'show', id, '--url', url], { env: cleanEnv, extendEnv: false });

  /** Each saga is read once, since a second read may come from a cache. */
  const timeReads = async (ids) => ({
    'Read the saga': await time(() => get(`/payrolls/${ids[0]}`)),
    'Open it in the console': await time(() => get(`/console/data/payrolls/page?id=${ids[1]}`)),
    '`saga show`': await time(() => show(ids[2])),
    'List the sagas': await time(() => get('/payrolls'), 9),
  });
  return { run, timeReads };
}

async function compareWide(stacks) {
  const samples = Object.fromEntries(
    Object.keys(stacks).map((name) => [name, { perSecond: [], undoMs: [] }]),
  );
  for (let round = -WARM_UPS; round < ROUNDS; round++) {
    for (const [name, stack] of Object.entries(stacks)) {
      const [done, undone] = [await stack.run(WIDE), await stack.run({ ...WIDE, refused: true })];
      if (round < 0) continue;
      samples[name].perSecond.push((WIDE.count * 1000) / done.ms);
      samples[name].undoMs.push(undone.undoMs);
    }
  }
  const [baseline] = Object.values(samples);
  const rows = Object.entries(samples).map(([name, { perSecond, undoMs }]) => [
    name,
    withSpread(perSecond),
    `${figure((100 * median(perSecond)) / median(baseline.perSecond))}%`,
    withSpread(undoMs),
    `${(median(undoMs) / median(baseline.undoMs)).toFixed(2)}x`,
  ]);
  const head = [
    '2,000 steps in waves of 500',
    'Steps a second',
    'Ratio',
    'Ms from a refusal to the end',
    'Ratio',
  ];
  console.log(`\n${markdown(head, rows)}`);
}

async function compareSizes(stack) {
  const [rows, reads] = [[], {}];
  for (const [name, shape, small, times] of [
    ['Batched, in waves of 500', WIDE, 2000, 3],
    ['A loop', { width: 1 }, 500, 1],
  ]) {
    console.error(name);
    const stepMs = async (count, runs) => {
      const results = [];
      for (let index = 0; index < runs; index++) results.push(await stack.run({ ...shape, count }));
      if (shape.batch && runs > 1)
        reads[`${count} steps`] = await stack.timeReads(results.map(({ id }) => id));
      return median(results.map(({ ms }) => ms)) / count;
    };
    await stepMs(small, 1);
    const [few, many] = [await stepMs(small, 3), await stepMs(10 * small, times)];
    const killed = await stack.run({ ...shape, count: 10 * small, killAt: 9 * small, refused: true });
    rows.push([
      `${name}: ${small} and ${10 * small}`,
      ...[few, many].map((ms) => ms.toPrecision(3)),
      `${(many / few).toFixed(2)}x`,
      `all undone, ${figure(killed.undoMs / 1000)} s after the refusal`,
    ]);
  }
  const head = ['Steps', 'Ms a step, small', 'Large', 'Ratio', 'Large, killed at 90% and refused'];
  console.log(`\n${markdown(head, rows)}\n`);
  compare('Milliseconds', reads);
}

export async function benchLarge(onStop, { sizes = true } = {}) {
  const [plain, ours] = [await startStack(commands.plain, onStop), await startStack(commands.ours, onStop)];
  await compareWide({
    'Plain Temporal, 100 calls to an activity': plain,
    'This library, `batch: 100`': ours,
  });
  if (sizes) await compareSizes(ours);
}
