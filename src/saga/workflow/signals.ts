import { defineQuery, defineSignal, log, setHandler } from '@temporalio/workflow';
import { signals, STEPS_QUERY } from '../model/protocol.js';
import { factInSignal } from '../model/signals.js';
import type { Parts } from './parts.js';
import { now } from './recorder.js';

/** Takes the news from outside that steps wait for. */
export function handleSignals({
  rules,
  recorder,
  coordinator,
}: Pick<Parts, 'rules' | 'recorder' | 'coordinator'>) {
  const handle = (name: string, description: string) =>
    setHandler(defineSignal<[unknown]>(name), (payload) => take(name, payload), { description });

  function take(name: string, payload: unknown) {
    const fact = factInSignal(name, payload, now());
    if (!fact) return log.warn('A signal names no step', { signal: name });
    // A worker of version 1 would not act on it, and may yet get such a run's next task.
    if (fact.type === 'failing' && rules.version < 2) return;
    recorder.observe(fact);
    if (fact.type === 'failing') return;
    for (const task of coordinator.tasks) {
      if (fact.type === 'answered') task.onAnswers(fact.answers);
      else if (!task.covers(fact.ref)) continue;
      else if (fact.type === 'handedOff') task.onHandOff();
      else task.askAgain();
    }
  }

  handle(
    signals.deliver,
    'Give an event its value, or ask a pending step again. Input: { "step", "item", "result" }.',
  );
  for (const name of [signals.handedOff, signals.failing, signals.answers])
    handle(name, "Sent by the library's worker plugin.");
  setHandler(
    defineQuery(STEPS_QUERY),
    () => Object.fromEntries(Object.entries(rules.steps).map(([name, { kind }]) => [name, kind])),
    { description: 'The kind of each declared step.' },
  );
}
