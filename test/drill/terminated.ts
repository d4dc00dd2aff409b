// 500 runs are terminated. A scrape counts them, before and after the watchdog has replaced them.
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import { until } from '../support/until.js';
import { all, atMost, figure, quantile } from './checks.js';
import { PATIENCE_MS, pendingForAnHour, placeCrowd } from './crowd.js';
import { scaled } from './options.js';
import type { Stage } from './stage.js';

export async function terminated(stage: Stage) {
  stage.faults.reserve = pendingForAnHour;
  const orders = await placeCrowd(stage, scaled(500), 'reserve');
  // With no worker there is no watchdog.
  await Promise.all(stage.workers.map(({ program }) => program.stop()));
  await pMap(orders, ({ id }) => stage.handle(id).terminate('by mistake'), { concurrency: 10 });
  await untilCounted(stage, `ExecutionStatus = 'Terminated'`, orders.length);
  const before = await scrapes(stage, 'Before the watchdog', orders.length);

  await stage.restartWorker();
  await untilCounted(stage, `ExecutionStatus = 'Running' AND SagaTakesOver = 'yes'`, orders.length);
  await untilCounted(stage, `ExecutionStatus = 'Completed' AND WorkflowType = 'sagaEvent'`, orders.length);
  const after = await scrapes(stage, 'After the watchdog', orders.length);

  const books = await stage.readAllBooks();
  const alertsOf = (id) => stage.calls.filter(({ name, orderId }) => name === 'alerts' && orderId === id);
  return [
    ...before,
    ...after,
    all(
      'Each has one alert, and its charge stands',
      orders,
      ({ id }) => alertsOf(id).length === 1 && books(id) === 'do//',
    ),
  ];
}

const untilCounted = ({ client }: Stage, query: string, wanted: number) =>
  until(async () => (await client.workflow.count(query)).count >= wanted, undefined, PATIENCE_MS);

async function scrapes(stage: Stage, when: string, wanted: number) {
  const [times, counts] = [[], []];
  while (times.length < 7) {
    // Lets Temporal's allowance of list calls refill, as it does between real scrapes.
    await setTimeout(1500);
    const began = Date.now();
    counts.push(await stage.gauge('orders_needing_attention'));
    times.push(Date.now() - began);
  }
  return [
    all(`${when}: scrapes that count ${wanted}`, counts, (count) => count === wanted),
    figure(`${when}: the first scrape`, times[0], ' ms'),
    atMost(`${when}: the median scrape`, quantile(times, 0.5), 500, ' ms'),
  ];
}
