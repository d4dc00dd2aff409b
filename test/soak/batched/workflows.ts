import { runSaga, stepsFor } from 'temporal-saga/workflow';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const WAVE = 500;
const step = stepsFor();

export const steps = {
  hold: step.undoable('act', 'revert', { batch: 100 }),
  pay: step.undoable('act', 'revert', { batch: 10 }),
  close: step.undoable('act', 'revert'),
  mail: step.final('act', { batch: 100 }),
};

export const payroll = (count) =>
  runSaga(steps, async (saga) => {
    async function forAll(call) {
      for (let from = 0; from < count; from += WAVE) {
        const items = Array.from({ length: Math.min(WAVE, count - from) }, (_, index) => from + index);
        await Promise.all(items.map((item) => call(item, { item })));
      }
    }
    await forAll(saga.hold);
    await forAll(saga.pay);
    await saga.close();
    await forAll(saga.commit().mail);
  });
