import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type { Activities, Trip } from './activities.js';

export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<Activities>();

export const steps = {
  flight: step.undoable('bookFlight', 'cancelFlight'),
  room: step.undoable('bookRoom', 'cancelRoom'),
  card: step.pivot('chargeCard'),
};

export async function tripWorkflow(trip: Trip) {
  return runSaga(steps, async (saga) => {
    await Promise.all([saga.flight(trip), saga.room(trip)]);
    await saga.card(trip);
  });
}
