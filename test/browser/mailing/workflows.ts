import { isRefusal, runSaga, stepsFor } from 'temporal-saga/workflow';
export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor();

export const steps = {
  print: step.undoable('print', 'shred'),
  send: step.event({ timeLimitMs: 600_000 }),
};

export const mailingWorkflow = ({ letters }) =>
  runSaga(steps, async (saga) => {
    const print = (letter) =>
      saga.print(letter, { item: `${letter}` }).catch((error) => isRefusal(error) || Promise.reject(error));
    await Promise.all(Array.from({ length: letters }, (_, letter) => print(letter)));
    await saga.send();
  });
