import { continueAsNew } from '@temporalio/workflow';
import { isRefusal, runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();
const effect = (options = {}) => step.undoable('act', 'revert', options);

/** Runs `a`, a step `b` that is declared as the test says, and `c`. */
export const declared = (options, policy) =>
  runSaga(
    { a: effect(), b: effect(options), c: effect() },
    async ({ a, b, c }) => {
      await a();
      const result = await b({ n: 1 });
      await c();
      return result;
    },
    policy,
  );

export const withPivot = () =>
  runSaga({ a: effect(), pivot: step.pivot('act') }, async ({ a, pivot }) => {
    await a();
    await pivot();
  });

export const positional = (taskQueue) => {
  const b = step.undoable('createDisk', 'deleteDisk', {
    taskQueue,
    refusedBy: ['QuotaExceeded'],
    args: ({ name, gb }) => [name, gb],
    undoArgs: ({ input, result }) => [input.name, result.id],
  });
  return runSaga({ a: effect(), b, c: effect() }, async (saga) => {
    await saga.a();
    await saga.b({ name: 'data', gb: 10 }, { item: 'x/y' });
    await saga.c();
  });
};

export const eventSteps = { a: effect(), paid: step.event({ timeLimitMs: 60_000 }), b: effect() };

export const withEvent = ({ timeLimitMs = 60_000, continues = false, commits = false } = {}) =>
  runSaga(
    { ...eventSteps, paid: step.event({ timeLimitMs }), ok: step.approval({ timeLimitMs }) },
    async (saga) => {
      await saga.a();
      if (continues) await continueAsNew({});
      if (commits) await saga.commit();
      await saga.b(await saga.paid());
    },
  );

const schema = { parse: (value) => value.cents.toFixed() };
export const checkedSteps = { a: effect(), paid: step.event({ timeLimitMs: 60_000, schema }) };
export const withSchema = () => runSaga(checkedSteps, ({ a, paid }) => a().then(() => paid()));

const childSteps = { a: effect(), b: effect(), last: step.final('act') };
export const parentSteps = { a: effect(), kid: step.child('child', { steps: childSteps }), b: effect() };

export const child = (input) =>
  runSaga(childSteps, async (saga) => {
    await saga.a();
    await saga.b();
    await saga.commit({ got: input }).last();
  });

export const parent = ({ type = 'child', catches = false, input = 7 } = {}) =>
  runSaga(
    { ...parentSteps, kid: step.child(type, { steps: type === 'child' ? childSteps : undefined }) },
    async (saga) => {
      await saga.a();
      const result = await saga
        .kid(input)
        .catch((error) => (catches && isRefusal(error) ? error.code : Promise.reject(error)));
      await saga.b(result);
    },
  );

export const noSaga = async () => 'done';

export const nested = () =>
  runSaga({ a: effect() }, async ({ a }) => {
    await a();
    await child();
  });
