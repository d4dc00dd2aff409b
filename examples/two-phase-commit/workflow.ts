import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities, Entry } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

const steps = {
  prepare: step.undoable('prepare', 'rollBack'),
  finish: step.final('commitPrepared'),
};

/** The coordinator. Its decision is in history before any participant hears of it. */
export async function payoutWorkflow({ entries }: { id: string; entries: Entry[] }) {
  return runSaga(steps, async (saga) => {
    const votes = entries.map((entry) => saga.prepare(entry, { item: entry.database }));
    await Promise.allSettled(votes);
    const prepared = await Promise.all(votes);

    const decided = saga.commit();
    for (const transaction of prepared) await decided.finish(transaction, { item: transaction.database });
  });
}
