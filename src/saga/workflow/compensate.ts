import { undoPlan, withStepsInDoubt } from '../model/direction.js';
import { entriesOf, isUndecided, type Entry } from '../model/journal.js';
import { ActivityTask } from './activity-task.js';
import { tellParent } from './family.js';
import { doJob } from './jobs.js';
import type { Parts } from './parts.js';
import { Undoing } from './undoing.js';

type Needed = Omit<Parts, 'recall'>;

/** Gets the verdicts that the direction hangs on, and that an earlier run was still waiting for. */
export async function settleUndecided(parts: Needed) {
  const { rules, recorder, coordinator, express } = parts;
  const settle = (entry: Entry) => {
    const job = {
      ...doJob(rules, entry, entry.input),
      inputLost: express.lostInputOf(recorder.journal, entry),
    };
    return coordinator.perform(new ActivityTask(parts, job));
  };
  await Promise.all(entriesOf(recorder.journal).filter(isUndecided).map(settle));
}

/** Lets running steps end, then undoes in reverse all that may have taken effect. */
export async function compensate(parts: Needed) {
  const { rules, recorder, coordinator, express, events } = parts;
  const { journal } = recorder;
  await coordinator.untilIdle();
  await coordinator.checkpoint();
  await settleUndecided(parts);
  const { reason, finished } = journal;
  if (!reason || finished) return;

  const attempted = undoPlan(journal, (step) => !!rules.step(step).undo);
  const plan = withStepsInDoubt(attempted, await express.recordStepsInDoubt(journal));
  await new Undoing(parts, reason).run(plan);

  // After a reset, an earlier run may turn out to have finished it.
  if (journal.finished) return;
  recorder.record({ type: 'finished' });
  events.raise('cancelled');
  if (rules.isChild) await tellParent();
}
