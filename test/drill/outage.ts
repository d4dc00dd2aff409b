// Delivery is down for ten minutes, failing and then hanging, while 100 orders a minute come.
import pMap from 'p-map';
import { attributeIn } from '../../src/saga/history/decode.js';
import { anOrder } from '../support/shop.js';
import { until } from '../support/until.js';
import { failure } from '../support/wire.js';
import { all, atMost, evenness, figure, quantile } from './checks.js';
import { chance, options, scaled } from './options.js';
import { say, sleepUntil, type Stage } from './stage.js';

const [LEAD_MS, MEAN_GAP_MS, PICKUP_EVERY_MS] = [15_000, 600, 15_000];
/** An order that is still open by then has outlived its deadline. */
const PATIENCE_MS = 900_000;

const hang = () => new Promise(() => {});

export async function outage(stage: Stage) {
  const began = Date.now();
  const downAt = began + LEAD_MS;
  const backAt = downAt + scaled(600_000);
  const halfway = (downAt + backAt) / 2;
  const isDown = (at: number) => at >= downAt && at < backAt;
  stage.faults.book = stage.faults.cancel = ({ at, forward }) =>
    !isDown(at) ? forward() : options.hang || at >= halfway ? hang() : failure;

  const [orders, pickups] = [[], []];
  for (let at = began; at < backAt + 60_000; at -= MEAN_GAP_MS * Math.log(1 - chance('gap', orders.length)))
    orders.push({ id: `order${orders.length}`, at });
  for (let at = (downAt + halfway) / 2, n = 0; at < backAt; at += PICKUP_EVERY_MS)
    pickups.push({ id: `pickup${n++}`, at });
  async function place(order, changes = {}, wait?) {
    await sleepUntil(order.at);
    order.answer = (await stage.place(anOrder({ id: order.id, ...changes }), wait)).status;
    order.ms = Date.now() - order.at;
  }

  const [named] = await Promise.all([
    sleepUntil(downAt).then(() => timesToName(stage)),
    ...orders.map((order) => place(order)),
    ...pickups.map((order) => place(order, { delivery: 'none' }, 30)),
    // Few orders are undone, and in a short outage none, so in each half a buyer who has paid cancels.
    ...[downAt, halfway].map((from) => cancelOne(stage, from, backAt)),
    options.restart && sleepUntil(halfway).then(stage.restartWorker),
    sleepUntil(downAt).then(() => say('Delivery is down')),
    sleepUntil(backAt).then(() => say('Delivery is back')),
  ]);
  await until(async () => (await stage.gauge('orders_in_flight')) === 0, undefined, PATIENCE_MS);
  const states = new Map(
    await pMap(
      orders,
      async ({ id }) => [
        id,
        await until(
          () => stage.read(id),
          (state) => state.finished !== false,
          PATIENCE_MS,
        ),
      ],
      { concurrency: 4 },
    ),
  );

  const books = await stage.readAllBooks();
  const during = orders.filter(({ at }) => isDown(at));
  const refunded = orders.filter(({ id }) => books(id).startsWith('do undo'));
  const delays = await Promise.all(refunded.map(({ id }) => refundDelay(stage, id)));
  const deliveryCalls = stage.calls.filter(({ name }) => name === 'book' || name === 'cancel');
  const bookedAt = deliveryCalls.filter(({ orderId }) => during.some(({ id }) => id === orderId)).at(-1)?.at;
  return [
    all('Orders taken', orders, ({ answer }) => answer === 202),
    atMost(
      `Charged and refunded: ${refunded.length}, to ${during.length} orders in the outage`,
      (100 * refunded.length) / during.length,
      3,
      '%',
    ),
    all('Those are wholly undone', refunded, ({ id }) => /^do undo\/(do undo)?\/(do undo)?$/.test(books(id))),
    all(
      'The others are confirmed, with each effect once',
      orders.filter((order) => !refunded.includes(order)),
      ({ id }) => books(id) === 'do/do/do' && states.get(id).status === 'confirmed',
    ),
    all(
      'Orders without delivery are confirmed in the outage',
      pickups,
      ({ id, answer }) => answer === 201 && books(id) === 'do/do/',
    ),
    // A task that a killed worker had taken comes back only after ten seconds.
    atMost(
      'The slowest of those',
      Math.max(...pickups.map(({ ms }) => ms)) / 1000,
      options.restart ? 20 : 5,
      ' s',
    ),
    atMost('Longest time from the decision to undo to the refund', quantile(delays, 1), 30, ' s'),
    evenness('delivery', deliveryCalls, backAt),
    ...Object.entries(named).map(([by, at]) =>
      atMost(`Until ${by} names the step`, (at - downAt) / 1000, 60, ' s'),
    ),
    figure('Calls to delivery in the outage', deliveryCalls.filter(({ at }) => isDown(at)).length),
    figure('From its return to the last call for an order of the outage', (bookedAt - backAt) / 1000, ' s'),
  ];
}

async function timesToName({ workers, call }: Stage) {
  const when = (holds) => until(holds, undefined, 120_000).then(Date.now, () => NaN);
  const [metric, line, row] = await Promise.all([
    when(async () =>
      (await Promise.all(workers.map(({ metrics }) => metrics()))).some((text) =>
        /saga_step_down\{.*step="book".*\} 1/.test(text),
      ),
    ),
    when(() => workers.some(({ program }) => /^(?=.*A step is down).*"book"/m.test(program.output))),
    when(async () =>
      (await call('GET', '/orders?status=pending')).body.orders.some(
        ({ failing }) => failing?.step === 'book',
      ),
    ),
  ]);
  return { 'a metric': metric, 'a log line': line, 'a row of the list': row };
}

/** Cancels the next order that calls delivery. */
async function cancelOne({ calls, act }: Stage, from: number, to: number) {
  await sleepUntil(from);
  const next = () => calls.find(({ name, at }) => name === 'book' && at >= from && at < to);
  await until(() => next() || Date.now() > to, undefined, Infinity);
  if (next()) await act(next().orderId, 'cancel');
}

/** In seconds. An order shows as compensating from the workflow task that decides to undo it. */
async function refundDelay({ handle, calls }: Stage, id: string) {
  const { events } = await handle(id).fetchHistory();
  const decision = events.find(({ upsertWorkflowSearchAttributesEventAttributes: upsert }) =>
    ['compensating', 'needs_attention'].includes(
      attributeIn(upsert?.searchAttributes.indexedFields.SagaStatus),
    ),
  );
  const decidedAt = Number(decision.eventTime.seconds) + decision.eventTime.nanos / 1e9;
  return calls.find(({ name, orderId }) => name === 'refund' && orderId === id).at / 1000 - decidedAt;
}
