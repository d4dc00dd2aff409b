// Refunds are down while 2,000 orders are being undone. Healthy orders go on coming.
import { anOrder, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure } from '../support/wire.js';
import { all, atMost, evenness, figure, quantile } from './checks.js';
import { PATIENCE_MS, placeCrowd } from './crowd.js';
import { chance, scaled } from './options.js';
import { say, sleepUntil, type Stage } from './stage.js';

export async function refunds(stage: Stage) {
  await healthyOrders(stage, 'warm', 200, 50);
  const usual = await healthyOrders(stage, 'usual', 50);

  stage.faults.refund = () => failure;
  const stuck = await placeCrowd(stage, scaled(2000), 'refund', toVidin);
  // This takes a minute and a half, by when even the last refund's waits have grown to their full length.
  const healthy = await healthyOrders(stage, 'healthy', 150);
  const booksBefore = await stage.readAllBooks();

  delete stage.faults.refund;
  const backAt = Date.now();
  say('Refunds are back');
  await sleepUntil(backAt + 60_000);
  const open = async () =>
    (await stage.gauge('orders_in_flight')) + (await stage.gauge('orders_needing_attention'));
  await until(async () => (await open()) === 0, undefined, PATIENCE_MS);

  const books = await stage.readAllBooks();
  const calls = stage.calls.filter(({ name }) => name === 'refund');
  const latencies = (share: number) =>
    [usual, healthy].map((orders) =>
      quantile(
        orders.map(({ ms }) => ms),
        share,
      ),
    );
  const [[usualMs, medianMs], [usualTailMs, tailMs]] = [latencies(0.5), latencies(0.9)];
  return [
    all('Refunds were stuck', stuck, ({ id }) => booksBefore(id) === 'do/do undo/'),
    all(
      'Healthy orders are taken and confirmed',
      healthy,
      ({ id, answer }) => answer === 201 && books(id) === 'do/do/do',
    ),
    atMost(`Their median latency (usually ${usualMs} ms)`, medianMs, 2 * usualMs, ' ms'),
    figure(`Its 90th percentile (usually ${usualTailMs} ms)`, tailMs, ' ms'),
    evenness('refunds', calls, backAt),
    all('Refunded once, with no operator', stuck, ({ id }) => books(id) === 'do undo/do undo/'),
    figure('From the return to the last refund', (calls.at(-1).at - backAt) / 1000, ' s'),
    figure(
      'Warnings and errors logged',
      stage.workers.flatMap(({ program }) => program.output.match(/"level":"(warn|error)"/g) ?? []).length,
    ),
  ];
}

/** They come at random, by default 100 a minute, whether or not the earlier ones have been answered. */
function healthyOrders(stage: Stage, name: string, count: number, meanGapMs = 600) {
  let next = Date.now();
  return Promise.all(
    Array.from({ length: count }, async (_, n) => {
      const [id, at] = [`${name}${n}`, (next -= meanGapMs * Math.log(1 - chance(name, n)))];
      await sleepUntil(at);
      const { status } = await stage.place(anOrder({ id }), 30);
      return { id, answer: status, ms: Math.round(Date.now() - at) };
    }),
  );
}
