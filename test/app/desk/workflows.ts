import { runSaga, stepsFor } from 'temporal-saga/workflow';
export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor();
export const steps = {
  hold: step.undoable('act', 'revert'),
  check: step.approval({ timeLimitMs: 600_000 }),
  pay: step.undoable('act', 'revert'),
};

export const expenseWorkflow = ({ lines }) =>
  runSaga(steps, async (saga) => {
    for (const item of lines) await saga.hold(item, { item });
    const { result } = await saga.check();
    await saga.pay(result ?? 'all');
  });

export const policyWorkflow = ({ action }) => runSaga(steps, (saga) => saga.pay(action));
