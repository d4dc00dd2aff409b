import { runSaga, stepsFor } from 'temporal-saga/workflow';
import { wavesOf } from './waves.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor();

export const payrollWorkflow = (input) =>
  runSaga(
    { pay: step.undoable('pay', 'recall', { batch: input.batch }), close: step.read('close') },
    async (saga) => {
      for (const wave of wavesOf(input))
        await Promise.all(wave.map((payout) => saga.pay(payout, { item: payout.n })));
      await saga.close({ run: input.id, refused: input.refused });
    },
  );
