// The flows behind the histories in `flows/`, as a user of the first release wrote them. Never change them.
import { continueAsNew, sleep } from '@temporalio/workflow';
import { isRefusal, runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();

export const steps = {
  a: step.undoable('act', 'revert'),
  b: step.undoable('act', 'revert'),
  c: step.undoable('act', 'revert'),
  once: step.undoable('act', 'revert', { stepAttempts: 1, undoAttempts: 1 }),
  look: step.read('look'),
  approval: step.approval({ timeLimitMs: 86_400_000 }),
  briefApproval: step.approval({ timeLimitMs: 100 }),
  pivot: step.pivot('act'),
  wire: step.pivot('act', { stepAttempts: 1 }),
  last: step.final('act'),
};

const saga = (flow) => (input) => runSaga(steps, (saga) => flow(saga, input));

export const parallel = saga(async ({ a, b, c }) => {
  await Promise.all([a(1), b(2)]);
  await c(3);
});

export const pivot = saga(async ({ a, pivot, commit }) => {
  await a(1);
  await pivot(2);
  await commit().last(3);
});

export const limited = saga(async ({ once, wire }) => {
  await once(1);
  await wire(2);
});

export const approval = saga(async ({ a, approval, commit }) => {
  await a(1);
  const { by } = await approval();
  await commit().last(by);
});

export const lapsed = saga(async ({ a, briefApproval }) => {
  await a(1);
  await briefApproval();
});

export const loop = saga(async ({ a, b }) => {
  for (const item of ['x', 'y', 'z']) await a({ item }, { item });
  await b(2);
});

export const read = saga(async ({ look, a, b, c }) => {
  await ((await look()) === 'left' ? a(1) : b(2));
  await c(3);
});

export const continued = saga(async ({ a, b }, isSecondRun) => {
  if (isSecondRun) return b(2);
  await a(1);
  await continueAsNew(true);
});

export const fallback = saga(async ({ a, b }) => {
  await a(1).catch((error) => (isRefusal(error) ? b(2) : Promise.reject(error)));
});

export const settled = saga(async ({ a, b, c }) => {
  await Promise.allSettled([a(1), b(2)]);
  await c(3);
});

export const raced = saga(({ once }) => Promise.race([once(1), sleep(50)]));

export const commitAwaited = saga(async ({ a, b, commit }) => {
  const running = Promise.all([a(1), b(2)]);
  const committed = await commit();
  await sleep(10);
  await Promise.all([running, committed.last(3)]);
});

export const endless = () => runSaga(steps, ({ a, b }) => a(1).then(() => b(2)), { deadlineMs: Infinity });

export const bytes = saga(({ a }) => a(new Uint8Array(120_000)));
