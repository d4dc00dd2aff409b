import { runSaga, stepsFor } from 'temporal-saga/workflow';
export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor();

export const hireSteps = { van: step.undoable('act', 'revert') };
export const hireWorkflow = () => runSaga(hireSteps, (saga) => saga.van('van'));

export const steps = {
  hire: step.child('hireWorkflow', { steps: hireSteps }),
  keys: step.event({ timeLimitMs: 600_000 }),
  enter: step.undoable('act', 'revert'),
};

export const moveWorkflow = () =>
  runSaga(steps, async (saga) => {
    await saga.hire({});
    await saga.enter(await saga.keys());
  });
