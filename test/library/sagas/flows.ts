import { ApplicationFailure, continueAsNew, patched } from '@temporalio/workflow';
import { isRefusal, runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();

export const steps = {
  a: step.undoable('act', 'revert'),
  b: step.undoable('act', 'revert'),
  c: step.undoable('act', 'revert'),
  once: step.undoable('act', 'revert', { stepAttempts: 1 }),
  look: step.read('look'),
  pivot: step.pivot('act'),
  last: step.final('act'),
};

const saga = (flow) => (input) => runSaga(steps, (saga) => flow(saga, input));

export const line = saga(async ({ a, b, c, commit }) => {
  await a();
  await b();
  await c();
  await commit().last();
  return 'all done';
});

export const loop = saga(async ({ a, b }, items) => {
  for (const item of items) await a({ item }, { item });
  await b();
});

export const branch = saga(async ({ look, a, b, c }) => {
  await ((await look()) === 'left' ? a() : b());
  await c();
});

export const fallback = saga(async ({ a, b }) => {
  await a().catch((error) => (isRefusal(error) ? b() : Promise.reject(error)));
});

export const swallow = saga(async ({ once, commit }) => {
  await once().catch(() => {});
  await commit().last();
});

export const sideBySide = saga(async ({ a, b, pivot }) => {
  await Promise.all([a(), b(), pivot()]);
});

export const awaitsLate = saga(async ({ a, b }) => {
  const [first, second] = [a(), b()];
  await first;
  await second;
});

export const neverAwaits = saga(async ({ a, b }) => {
  b();
  await a();
});

export const withPivot = saga(async ({ a, pivot, commit }) => {
  await a();
  await pivot();
  await commit().last();
});

export const givesUp = saga(async ({ a }) => {
  await a();
  throw ApplicationFailure.nonRetryable('changed my mind', 'second_thoughts');
});

export const continued = saga(async ({ a, b }, isSecondRun) => {
  if (isSecondRun) return b();
  await a();
  await continueAsNew(true);
});

export const buggy = saga(async ({ a }, order) => {
  await a();
  return order.missing.field;
});

export async function growing() {
  return runSaga({ a: steps.a, c: steps.c }, async (saga) => {
    await saga.a();
    await saga.c();
  });
}

/** `growing`, after a step was added as the docs describe. */
export async function grown() {
  return runSaga({ a: steps.a, b: steps.b, c: steps.c }, async (saga) => {
    await saga.a();
    if (patched('add-b')) await saga.b();
    await saga.c();
  });
}
