import { newJournal } from '../model/journal.js';
import type { StartMemo } from '../model/protocol.js';
import { Capacity } from './capacity.js';
import { Coordinator } from './coordinator.js';
import { Deadline } from './deadline.js';
import { Events } from './events.js';
import { Express } from './express.js';
import { Gate } from './gate.js';
import { Recall } from './recall.js';
import { Recorder } from './recorder.js';
import { Rollover } from './rollover.js';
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
  deadline: Deadline;
  capacity: Capacity;
}

export function assemble(steps: Steps, options?: SagaOptions, start?: StartMemo): Parts {
  const rules = new Rules(steps, { options, start }, () => (start ? start.version : recall.workerVersion));
  const recorder = new Recorder(newJournal(start), rules);
  const events = new Events(recorder.journal, () => rules.policy.outcomeEvents || recall.outcomeEvents);
  const recall: Recall = new Recall({ recorder, rules, events }, start);
  const deadline = new Deadline(rules, recorder.journal);
  const coordinator = new Coordinator(recorder, recall, deadline);
  return {
    rules,
    recorder,
    events,
    recall,
    coordinator,
    deadline,
    capacity: new Capacity(rules, new Rollover({ recorder, coordinator, events })),
    express: new Express(steps, start),
    gate: new Gate(rules, recorder.journal),
  };
}

/** Resolves when the run may close without losing a step or an event. */
export async function drain({ coordinator, events }: Pick<Parts, 'coordinator' | 'events'>) {
  await coordinator.untilIdle();
  await events.flush();
}
