import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities, Claim } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

export const stepsWithin = (timeLimitMs = 48 * 3_600_000) => ({
  car: step.undoable('rentCar', 'cancelCar'),
  hotel: step.undoable('bookHotel', 'cancelHotel'),
  approval: step.approval({ timeLimitMs }),
  letter: step.final('sendLetter'),
});

export async function claimWorkflow(claim: Claim) {
  return runSaga(stepsWithin(claim.decideWithinMs), async (saga) => {
    await saga.car(claim);
    await saga.hotel(claim);
    const { by } = await saga.approval();
    await saga.commit().letter({ claimId: claim.id, approvedBy: by });
  });
}
