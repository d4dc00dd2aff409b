import { Gauge, Registry } from 'prom-client';
import type { SagaClient } from '../saga/client/index.js';

/** What Temporal says of all orders now, whichever worker ran them. Workers count what happens. */
export async function orderMetrics(sagas: SagaClient): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, value: number) =>
    new Gauge({ name, help, registers: [registry] }).set(value);

  const now = Date.now();
  let waiting = 0;
  let oldest = now;
  for await (const { since, startedAt } of sagas.all('needs_attention')) {
    waiting++;
    oldest = Math.min(oldest, Date.parse(since ?? startedAt));
  }
  gauge('orders_needing_attention', 'Orders that wait for a person', waiting);
  gauge(
    'orders_needing_attention_oldest_seconds',
    'How long the oldest of them has waited',
    (now - oldest) / 1000,
  );
  gauge('orders_in_flight', 'Orders that are pending or compensating', await sagas.countInFlight());
  return registry.metrics();
}
