import { condition } from '@temporalio/workflow';
import { verdictOf } from '../model/journal.js';
import { ActivityTask } from './activity-task.js';
import { undoJob } from './jobs.js';
import type { Runner } from './runner.js';

/** Lets running steps settle, then undoes in reverse all that may have taken effect. */
export async function goBackward(runner: Runner) {
  const { journal } = runner;
  await runner.idle();
  await runner.gate();
  await runner.settleUndecided();
  const { reason, finished } = journal;
  if (!reason || finished) return;

  const tried = Object.values(journal.entries).filter(
    (entry) => entry.action === 'do' && verdictOf(entry) !== 'refused' && runner.declared(entry.step).undo,
  );
  const inDoubt = (await runner.express.stepsInDoubt(journal)).map((step) => ({ step }));
  const undos: Promise<void>[] = [];
  for (const done of [...tried, ...inDoubt].reverse()) {
    const job = undoJob(runner.declared(done.step), done, reason, runner);
    const task = new ActivityTask(runner, job, { ahead: [...runner.tasks] });
    const undo = runner.perform(task);
    undos.push(undo);
    await Promise.race([undo, condition(() => task.givesWay)]);
  }
  await Promise.all(undos);

  // After a reset, an earlier run may turn out to have finished it.
  if (journal.finished) return;
  runner.recorder.decide({ type: 'finished' });
  runner.raise('cancelled');
}
