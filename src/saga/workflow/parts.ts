import { newJournal } from '../model/journal.js';
import type { Policy } from '../model/policy.js';
import type { StartMemo } from '../model/protocol.js';
import { Coordinator } from './coordinator.js';
import { Events } from './events.js';
import { Express } from './express.js';
import { Recall } from './recall.js';
import { Recorder } from './recorder.js';
import { Rules } from './rules.js';
import type { Steps } from './steps.js';

/** The parts of one run. Each owns its own state, and other code takes only those that it needs. */
export interface Parts {
  rules: Rules;
  recorder: Recorder;
  events: Events;
  recall: Recall;
  coordinator: Coordinator;
  express: Express;
}

export function assemble(steps: Steps, defaults?: Partial<Policy>, start?: StartMemo): Parts {
  const rules = new Rules(steps, { defaults, start }, () => (start ? start.version : recall.workerVersion));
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
  };
}

/** Resolves when the run may close without losing a step or an event. */
export async function drain({ coordinator, events }: Pick<Parts, 'coordinator' | 'events'>) {
  await coordinator.untilIdle();
  await events.flush();
}
