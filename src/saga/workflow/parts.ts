import { newJournal } from '../model/journal.js';
import type { StartMemo } from '../model/protocol.js';
import { Coordinator } from './coordinator.js';
import { Events } from './events.js';
import { Express } from './express.js';
import { Gate } from './gate.js';
import { Recall } from './recall.js';
import { Recorder } from './recorder.js';
import { Rules, type SagaOptions } from './rules.js';
import type { Steps } from './steps.js';

/** The parts of one run. Each owns its own state, and other code takes only those that it needs. */
export interface Parts {
  rules: Rules;
  recorder: Recorder;
  events: Events;
  recall: Recall;
  coordinator: Coordinator;
  express: Express;
  gate: Gate;
}

export function assemble(steps: Steps, options?: SagaOptions, start?: StartMemo): Parts {
  const rules = new Rules(steps, { options, start }, () => (start ? start.version : recall.workerVersion));
  const recorder = new Recorder(newJournal(start), rules);
  const events = new Events(recorder.journal, () => rules.policy.outcomeEvents || recall.outcomeEvents);
  const recall: Recall = new Recall({ recorder, rules, events }, start);
  return {
    rules,
    recorder,
    events,
    recall,
    coordinator: new Coordinator(recorder, recall),
    express: new Express(steps, start),
    gate: new Gate(rules, recorder.journal),
  };
}

/** Resolves when the run may close without losing a step or an event. */
export async function drain({ coordinator, events }: Pick<Parts, 'coordinator' | 'events'>) {
  await coordinator.untilIdle();
  await events.flush();
}
