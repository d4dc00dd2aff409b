// Flows that are easy to write, and that a saga must not get wrong.
import {
  ApplicationFailure,
  condition,
  continueAsNew,
  makeContinueAsNewFunc,
  defineSignal,
  proxyActivities,
  setHandler,
  sleep,
} from '@temporalio/workflow';
import { isRefusal, runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();

export const steps = {
  a: step.undoable('act', 'revert'),
  b: step.undoable('act', 'revert'),
  c: step.undoable('act', 'revert'),
  once: step.undoable('act', 'revert', { stepAttempts: 1, undoAttempts: 1 }),
  pivot: step.pivot('act'),
  wire: step.pivot('act', { stepAttempts: 1 }),
  letter: step.final('act', { stepAttempts: 2 }),
};

const saga = (flow) => (input) => runSaga(steps, (saga) => flow(saga, input));

function signalled(name) {
  let has = false;
  setHandler(defineSignal(name), () => void (has = true));
  return condition(() => has);
}

export const inOrder = saga(async (saga, names) => {
  for (const name of names) await (saga[name] ?? saga.commit()[name])();
});

export const loop = saga(async ({ a, b }, items) => {
  await Promise.all(items.map((item) => a(item, { item })));
  await b();
});

export const mutates = saga(async ({ a, b, c }) => {
  const payment = { from: 'gift' };
  const result = await a(payment);
  [payment.from, result.id] = ['card', 'changed'];
  await Promise.all(['x', 'y', 'z'].map((item) => b(Object.assign(payment, { item }), { item })));
  await c();
});

export const passesOn = saga(async ({ a, b }, input) => {
  await b(await a(input));
});

/** Each stops waiting for `once` at the signal `timeout`, and then goes on in its own way. */
const impatient = (goOn) =>
  saga(async (saga) => goOn(saga, Promise.race([saga.once(), signalled('timeout')])));
export const raceThenEnd = impatient((_, race) => race);
export const raceThenStep = impatient(({ b }, race) => race.then(() => b()));
export const raceThenWait = impatient((_, race) => race.then(() => signalled('go on')));
export const raceBesideStep = impatient(({ b }, race) => Promise.all([race, b()]));

export const raceThenContinue = saga(async ({ once }, isSecondRun) => {
  if (isSecondRun) return;
  await Promise.race([once(), signalled('timeout')]);
  await continueAsNew(true);
});

const rethrow = (error) => Promise.reject(isRefusal(error) ? error : new Error('no refusal'));
export const raceWithCatch = saga(async ({ once, b }) => {
  await Promise.race([once().catch(rethrow), signalled('timeout')]);
  await b();
});
export const raceWithHelper = saga(({ once }) =>
  Promise.race([once().then(undefined, rethrow), signalled('timeout')]),
);

export const changesType = saga(async ({ a }) => {
  await a();
  await makeContinueAsNewFunc({ workflowType: 'inOrder' })(['b']);
});

export const bareCatch = saga(async ({ a, b }) => {
  try {
    await a();
  } catch {
    await b();
  }
});

export const checksThenWaits = saga(async ({ a }) => {
  try {
    await a();
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  await sleep(1);
});

export const optional = saga(({ a, b }) => Promise.all([a().catch(() => {}), b()]));

export const bestEffort = saga(async ({ a, b }) => {
  for (const { status, reason } of await Promise.allSettled([a(), b()]))
    if (status === 'rejected' && !isRefusal(reason)) throw reason;
});

const { ship } = proxyActivities({ startToCloseTimeout: '10s' });

export const awaitsCommit = saga(async ({ once, commit }, id) => {
  once();
  await commit();
  await ship(id);
});

export async function throwsAfterwards() {
  const { status } = await runSaga(steps, (saga) => saga.a());
  throw ApplicationFailure.nonRetryable(status);
}

export const plainFailure = () => Promise.reject(ApplicationFailure.nonRetryable('no saga at all'));

export const endless = () =>
  runSaga(
    {
      a: step.undoable('act', 'revert', {
        timeoutMs: Infinity,
        stepAttempts: Infinity,
        retryIntervalMs: 120_000,
      }),
    },
    (saga) => saga.a(),
    { deadlineMs: Infinity },
  );

export const declared = ({ name, options }) =>
  runSaga({ [name]: step.undoable('act', 'revert', options) }, (saga) => saga[name]());
