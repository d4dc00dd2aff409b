import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

export const stepsWithin = (timeLimitMs: number) => ({
  car: step.undoable('rentCar', 'cancelCar'),
  hotel: step.undoable('bookHotel', 'cancelHotel'),
  approval: step.approval({ timeLimitMs }),
  letter: step.final('sendLetter'),
});

export async function claimWorkflow(claim: { number: string }, decideWithinMs = 48 * 3_600_000) {
  return runSaga(stepsWithin(decideWithinMs), async (saga) => {
    await saga.car(claim);
    await saga.hotel(claim);
    const { by } = await saga.approval();
    await saga.commit().letter({ ...claim, approvedBy: by });
  });
}
