import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import pidusage from 'pidusage';
import { endpoints } from '../../src/shop/endpoints.js';
import { anOrder, startShop, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure, LOST, loseReply } from '../support/wire.js';
import { chance, options } from './options.js';

const total = Number(options.orders ?? 10_000);
const STEP_TIMEOUT_MS = 1500;
const CLIENTS = 60;
const MAX_MINUTES = 45;
const MAX_GROWTH = 1.25;

const shop = await startShop(
  {
    SAGA_MODE: options.mode,
    STEP_TIMEOUT_MS: `${STEP_TIMEOUT_MS}`,
    STEP_ATTEMPTS: '4',
    UNDO_ATTEMPTS: '4',
    LOG_LEVEL: 'info',
  },
  { parts: ['services', 'api', 'worker'], durable: true, record: false },
);
const overtime = globalThis.setTimeout(
  () => shop.stop().then(() => assert.fail('The soak ran out of time')),
  MAX_MINUTES * 60_000,
);
const counts = {
  calls: 0,
  faults: 0,
  pending: 0,
  deliveries: 0,
  kills: 0,
  confirmed: 0,
  cancelled: 0,
  cancels202: 0,
  cancels409: 0,
};

const tries = new Map();
const stall = async ({ forward }) => (await setTimeout(STEP_TIMEOUT_MS * 2), forward());
/** The effect may have been made already, and the news may come by a delivery alone. */
async function pending({ orderId, name, forward }, how) {
  counts.pending++;
  if (how < 0.5) await forward();
  if (how > 0.25 && how < 0.75) return { status: 202, body: { status: 'processing' } };
  counts.deliveries++;
  const { step } = Object.values(endpoints).find(({ step, undo }) => name === step || name === undo);
  void setTimeout(how * 500).then(() => insist(() => shop.act(orderId, 'deliver', { step })));
  return { status: 202, headers: { 'retry-after': '3600' }, body: { status: 'processing' } };
}

shop.wire.on('*', '*', (call) => {
  if (!call.headers['idempotency-key']) return call.forward();
  const label = `${call.orderId} ${call.name}`;
  tries.set(label, (tries.get(label) ?? 0) + 1);
  counts.calls++;
  // A 202 after the commit would mean done.
  if (call.name !== 'notify' && chance(label, tries.get(label)) >= 0.9)
    return pending(call, chance(label, tries.get(label), 'how'));
  const fault = [() => failure, () => LOST, stall, loseReply][
    Math.floor(chance(label, tries.get(label)) / 0.05)
  ];
  if (fault) counts.faults++;
  return (fault ?? (() => call.forward()))(call);
});

/** Asks again, as a shop would, until the answer is a definite one. */
const insist = (ask, done = ({ status }) => status < 429) =>
  until(() => ask().catch(() => ({ status: 503 })), done, MAX_MINUTES * 60_000);

async function placeOrder(number) {
  const id = `soak-${number}`;
  const roll = (label) => chance(id, label);
  const order = anOrder({
    id,
    ...(roll('steps') < 0.3 && withAllSteps),
    ...(roll('city') < 0.1 && toVidin),
    ...(roll('card') < 0.03 && { paymentMethod: 'pm_declined' }),
  });
  let promised;
  if (roll('cancel') < 0.1) {
    await insist(() => shop.place(order));
    await setTimeout(roll('moment') * 3000);
    const { status } = await insist(() => shop.act(id, 'cancel'));
    counts[`cancels${status}`]++;
    promised = { 202: 'cancelled', 409: 'confirmed' }[status];
    assert.ok(promised, `cancel answered ${status}`);
  }
  const { body } = await insist(
    () => shop.place(order, 30),
    ({ body }) => body?.finished,
  );
  assert.equal(body.status, promised ?? body.status, `${id} broke the promise of its cancel`);
  counts[body.status]++;
}

async function kill(part) {
  counts.kills++;
  await (part === 'temporal' ? shop.temporal.stop() : shop.programs[part].stop('SIGKILL'));
  await (part === 'temporal' ? shop.restartTemporal() : shop.launch(part));
}

// Kills fill the first half. In the second the same processes live on, so that a leak would show.
const victims = ['worker', 'api', 'services', 'temporal'];
const memory = { api: [], worker: [] };
async function disturb() {
  const ended = () => counts.confirmed + counts.cancelled;
  for (let tick = 1; tick <= 32; tick++) {
    await until(() => ended() >= Math.floor((total * tick) / 32), undefined, MAX_MINUTES * 60_000);
    if (tick <= 16) await kill(victims[tick % victims.length]);
    else
      for (const [part, samples] of Object.entries(memory))
        samples.push((await pidusage(shop.programs[part].pid)).memory / 2 ** 20);
    console.error(`${ended()} of ${total} orders have ended`);
  }
}

try {
  const began = Date.now();
  await Promise.all([pMap(Array(total).keys(), placeOrder, { concurrency: CLIENTS }), disturb()]);
  console.log({ ...options, ...counts, minutes: ((Date.now() - began) / 60_000).toFixed(1) });

  await until(
    async () => (await shop.listed('pending')).length + (await shop.listed('compensating')).length === 0,
  );
  const { stdout } = await shop.saga(['reconcile', '--json']);
  console.log(`Reconciliation: ${stdout}`);
  assert.deepEqual(JSON.parse(stdout), { checked: total, skipped: 0, unchecked: [], findings: [] });

  for (const [part, samples] of Object.entries(memory)) {
    console.log(`Resident MB of the ${part}: ${samples.map(Math.round).join(' ')}`);
    // The first quarter is a new process's warm-up.
    assert.ok(
      Math.max(...samples.slice(12)) < Math.max(...samples.slice(4, 8)) * MAX_GROWTH,
      `The ${part} grows`,
    );
  }
} finally {
  clearTimeout(overtime);
  await shop.stop();
}
