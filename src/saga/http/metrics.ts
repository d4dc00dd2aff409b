import type { Client } from '@temporalio/client';
import { sentenceCase } from 'change-case';
import { Gauge, Registry } from 'prom-client';
import { undeliveredOf, type ServedSaga } from './served-saga.js';

/** What Temporal says of all sagas now, whichever worker ran them. Workers count what happens. */
export async function gaugesOf(client: Client, served: ServedSaga[]): Promise<string> {
  const registry = new Registry();
  for (const { sagas, definition } of served) {
    const gauge = (name: string, help: string, value: number) =>
      new Gauge({ name: `${definition.metricPrefix}_${name}`, help, registers: [registry] }).set(value);
    const [now, nouns] = [Date.now(), sentenceCase(definition.nouns)];
    let [count, oldest] = [0, now];
    for await (const { since, startedAt } of sagas.all('needs_attention')) {
      count++;
      oldest = Math.min(oldest, Date.parse(since ?? startedAt));
    }
    gauge('needing_attention', `${nouns} that wait for a person`, count);
    gauge(
      'needing_attention_oldest_seconds',
      'How long the oldest of them has waited',
      (now - oldest) / 1000,
    );
    gauge('in_flight', `${nouns} that are pending or compensating`, await sagas.countInFlight());
    gauge(
      'waiting',
      `${nouns} that wait for a decision, an event or a pending step`,
      await sagas.countWaiting(),
    );
    gauge('busy', `${nouns} that do more than wait`, await sagas.count({ busy: true }));
  }
  const { late, lost } = await undeliveredOf(client, served);
  const events = (name: string, help: string, value: number) =>
    new Gauge({ name: `saga_events_${name}`, help, registers: [registry] }).set(value);
  events('late', 'Alerts and outcomes whose delivery has been failing for over a minute', late);
  events('lost', 'Alerts and outcomes whose delivery was given up in the last week', lost);
  return registry.metrics();
}
