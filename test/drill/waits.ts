// 2,000 requests wait with `Prefer: wait=300`, each for an order of its own whose payment is pending.
// The CPU time is all that the API, the workers and Temporal use, with nothing taken off for idling.
// The clients and the services are in the drill's own process, and do not count.
import { setTimeout } from 'node:timers/promises';
import pidusage from 'pidusage';
import { until } from '../support/until.js';
import { all, atMost, figure } from './checks.js';
import { pendingForAnHour, placeCrowd } from './crowd.js';
import { scaled } from './options.js';
import type { Stage } from './stage.js';

const [SETTLE_MS, ARRIVAL_GAP_MS, PAYING] = [5000, 10, 10];
/** Two idle readings differ by this share of a core, in percent. */
const NOISE = 2;

export async function waits(stage: Stage) {
  stage.faults.charge = pendingForAnHour;
  const orders = await placeCrowd(stage, scaled(2000) + PAYING, 'charge');
  const idle = await cpuOver(stage, 20_000);

  const requests = [];
  for (const order of orders) requests.push(await setTimeout(ARRIVAL_GAP_MS, waitFor(stage, order)));
  // Long enough for each long poll to be renewed.
  const waiting = await cpuOver(stage, 30_000);
  const wereWaiting = all('Requests waited throughout', requests, ({ answer }) => !answer);

  delete stage.faults.charge;
  const [paying, paidAt] = [requests.slice(-PAYING), Date.now()];
  await Promise.all(paying.map(({ id }) => stage.act(id, 'deliver', { step: 'charge' })));
  await until(() => paying.every(({ answer }) => answer));
  const seenMs = Date.now() - paidAt;
  const books = await stage.readAllBooks();

  for (const { leave } of requests) leave();
  const left = await cpuOver(stage, 20_000);
  return [
    wereWaiting,
    figure(`CPU before they come (${idle.parts})`, idle.percent, '%'),
    atMost(`CPU while they wait (${waiting.parts})`, waiting.percent, 20, '%'),
    atMost(`CPU once they have left (${left.parts})`, left.percent, idle.percent + NOISE, '%'),
    all(
      'Those whose payment comes see their order confirmed',
      paying,
      ({ id, answer }) => answer === 'confirmed' && books(id) === 'do/do/do',
    ),
    figure('From those payments to the last answer', seenMs / 1000, ' s'),
  ];
}

function waitFor({ url }: Stage, order) {
  const client = new AbortController();
  const request = { id: order.id, answer: undefined, leave: () => client.abort() };
  void fetch(`${url}/orders`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', prefer: 'wait=300' },
    body: JSON.stringify(order),
    signal: client.signal,
  })
    .then((response) => response.json())
    .then(({ status }) => status, String)
    .then((answer) => (request.answer = answer));
  return request;
}

/** In percent of one core. */
async function cpuOver({ programs, workers, temporal }: Stage, ms: number) {
  const pids = {
    API: [programs.api.pid],
    workers: workers.map(({ program }) => program.pid),
    Temporal: [temporal.pid],
  };
  const usedMs = async (pids: number[]) =>
    Object.values(await pidusage(pids)).reduce((sum, { ctime }) => sum + ctime, 0);
  const read = () => Promise.all(Object.values(pids).map(usedMs));
  await setTimeout(SETTLE_MS);
  const before = await read();
  await setTimeout(ms);
  const shares = (await read()).map((used, index) => (100 * (used - before[index])) / ms);
  return {
    percent: shares.reduce((sum, share) => sum + share),
    parts: Object.keys(pids)
      .map((name, index) => `${name} ${shares[index].toFixed(1)}`)
      .join(', '),
  };
}
