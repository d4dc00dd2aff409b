import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import getPort from 'get-port';
import pMap from 'p-map';
import pRetry from 'p-retry';
import { keyOf, SagaClient } from 'temporal-saga/client';
import { startTemporal } from 'temporal-saga/testing';
import { sagaPlugin } from 'temporal-saga/worker';
import { shutdownSteps } from '../../../src/saga/app/process.js';
import { root, startProgram } from '../../support/program.js';
import { scratchFolder } from '../../support/shop.js';
import { until } from '../../support/until.js';
import { chance, options } from '../options.js';
import { startProvider } from './provider.js';
import { steps } from './workflows.js';

const STEP_TIMEOUT_MS = 1500;
const CLIENTS = 50;
const MAX_MS = 15 * 60_000;
const MAX_ITEMS = 40;
/** With a third of its calls on their own, such a saga outgrows a run. */
const LARGE = 600;
const victims = ['worker', 'worker', 'temporal', 'worker', 'worker', 'worker'];

function planOf(id, number) {
  const count = number % 100 === 20 ? LARGE : 2 + Math.floor(chance(id, 'count') * (MAX_ITEMS - 1));
  const onePayment = keyOf(id, 'pay', `${Math.floor(chance(id, 'item') * count)}`);
  const fate = Math.floor(chance(id, 'fate') * 20);
  return {
    id,
    count,
    refused: [onePayment, onePayment, keyOf(id, 'close'), keyOf(id, 'close')][fate],
    silent: fate === 4 ? onePayment : undefined,
    isCancelled: chance(id, 'cancel') < 0.1,
  };
}
const plans = new Map(
  Array.from({ length: Number(options.orders ?? 100) }, (_, number) => `payroll-${number}`).map(
    (id, number) => [id, planOf(id, number)],
  ),
);

const counts = { calls: 0, faults: 0, pending: 0, deliveries: 0, kills: 0, confirmed: 0, cancelled: 0 };
const [tries, firstActivities, statuses] = [new Map(), new Set(), new Map()];
const deliveries = [];
const failure = { status: 503, body: {} };

/** Temporal is down at times. */
const insist = (ask) => pRetry(ask, { retries: 100, factor: 1, minTimeout: 500 });

/** The effect may have been made already, and the news may come by a delivery alone. */
async function pending({ sagaId, step, item }, forward, how) {
  counts.pending++;
  if (how < 0.5) await forward();
  if (how > 0.25 && how < 0.75) return { status: 202, body: {} };
  counts.deliveries++;
  deliveries.push(setTimeout(how * 500).then(() => insist(() => sagas.deliver(sagaId, { step, item }))));
  return { status: 202, body: { checkAgainMs: 3_600_000 } };
}

function onCall(call, forward) {
  const label = `${call.action} ${call.key}`;
  if (!tries.has(label)) firstActivities.add(call.activity);
  tries.set(label, (tries.get(label) ?? 0) + 1);
  counts.calls++;
  const roll = chance(label, tries.get(label));
  const loseReply = async () => void (await forward());
  const stall = () => setTimeout(STEP_TIMEOUT_MS * 2).then(forward);
  if (call.action === 'do' && call.key === plans.get(call.sagaId).silent) return loseReply();
  if (roll >= 0.9) return pending(call, forward, chance(label, tries.get(label), 'how'));
  const fault = [() => failure, () => undefined, stall, loseReply][Math.floor(roll / 0.05)];
  if (fault) counts.faults++;
  return (fault ?? forward)();
}

const { onStop, stop } = shutdownSteps();
const folder = await scratchFolder(onStop);
const provider = await startProvider({
  onCall,
  refuses: ({ sagaId, key }) => key === plans.get(sagaId).refused,
});
onStop(provider.stop);

const [port, bundle] = [await getPort(), join(folder, 'bundle.js')];
const address = `127.0.0.1:${port}`;
const launch = {
  temporal: () => startTemporal({ port, file: join(folder, 'temporal.db') }),
  worker: () =>
    startProgram([process.execPath, '--import', 'tsx', 'test/soak/batched/worker.ts'], {
      TEMPORAL_ADDRESS: address,
      PROVIDER_URL: provider.url,
      BUNDLE: bundle,
    }),
};
const programs = {};
for (const part of Object.keys(launch)) onStop(() => programs[part]?.stop('SIGKILL'));

const connection = Connection.lazy({ address });
onStop(() => connection.close());
const client = new Client({ connection });
const sagas = new SagaClient(client, {
  workflowType: 'payroll',
  taskQueue: 'payrolls',
  steps,
  policy: {
    mode: options.mode,
    timeoutMs: STEP_TIMEOUT_MS,
    stepAttempts: 7,
    undoAttempts: 7,
    retryIntervalMs: 50,
  },
});

async function runPayroll({ id, count, refused, silent, isCancelled }) {
  await insist(() => sagas.start(id, [count]));
  let promised = refused || silent ? 'cancelled' : undefined;
  if (isCancelled) {
    await setTimeout(chance(id, 'moment') * 15_000);
    const answer = await insist(() => sagas.cancel(id));
    promised ??= { undoing: 'cancelled', committed: 'confirmed' }[answer];
  }
  const { status, reason } = await insist(() => client.workflow.getHandle(id).result());
  assert.equal(status, promised ?? status, `${id} ended the wrong way`);
  // Faults alone undo a saga only when all the tries of one call meet them.
  if (!promised) assert.equal(reason?.code ?? 'outcome_unknown', 'outcome_unknown', `${id} was undone`);
  statuses.set(id, status);
  counts[status]++;
}

/** Paced by the calls, so that each kill finds batches under way. */
async function disturb() {
  const items = [...plans.values()].reduce((sum, { count }) => sum + count, 0);
  for (const [index, part] of victims.entries()) {
    const isDue = () => tries.size >= (2 * items * (index + 1)) / victims.length;
    await until(() => isDue() || statuses.size === plans.size, undefined, MAX_MS);
    if (statuses.size === plans.size) return;
    await programs[part].stop('SIGKILL');
    programs[part] = await launch[part]();
    counts.kills++;
    console.error(`Killed the ${part}. ${statuses.size} of ${plans.size} sagas have ended`);
  }
}

/** The keys whose entries do not fit the end of their saga, or that no saga should have used. */
async function findings() {
  const [books, wrong] = [await provider.books(), []];
  for (const { id, count } of plans.values()) {
    const keysOf = (step) => Array.from({ length: count }, (_, item) => keyOf(id, step, `${item}`));
    const isConfirmed = statuses.get(id) === 'confirmed';
    const mails = isConfirmed ? keysOf('mail') : [];
    for (const key of [...keysOf('hold'), ...keysOf('pay'), keyOf(id, 'close'), ...mails]) {
      const isRight = isConfirmed ? books.get(key) === 'do' : !books.has(key) || books.get(key) === 'do undo';
      if (!isRight) wrong.push([key, books.get(key)]);
      books.delete(key);
    }
  }
  return [...wrong, ...books];
}

async function tooLate() {
  await setTimeout(MAX_MS, undefined, { ref: false });
  assert.fail(`The soak ran out of time for ${[...plans.keys()].filter((id) => !statuses.has(id))}`);
}

try {
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(root, 'test/soak/batched/workflows.ts'),
    plugins: [sagaPlugin()],
    logger: new DefaultLogger('ERROR'),
  });
  await writeFile(bundle, code);
  for (const part of Object.keys(launch)) programs[part] = await launch[part]();

  const began = Date.now();
  const ended = Promise.all([pMap(plans.values(), runPayroll, { concurrency: CLIENTS }), disturb()]);
  await Promise.race([ended.then(() => Promise.all(deliveries)), tooLate()]);
  const { count: continued } = await client.workflow.count("ExecutionStatus = 'ContinuedAsNew'");
  console.log({
    ...options,
    ...counts,
    firstTries: tries.size,
    theirActivities: firstActivities.size,
    continued,
    minutes: ((Date.now() - began) / 60_000).toFixed(1),
  });
  assert.deepEqual(await findings(), []);
  assert.ok(firstActivities.size < tries.size, 'No calls shared an activity');
  console.log('The books are right');
} finally {
  await stop();
}
