import { runSaga, stepsFor } from 'temporal-saga/workflow';
import type * as activities from './activities.js';
export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow';

const step = stepsFor<typeof activities>();
export const steps = {
  seat: step.undoable('reserveSeat', 'releaseSeat'),
  pay: step.undoable('pay', 'refund'),
};

export async function ticketWorkflow(ticket: activities.Ticket) {
  return runSaga(steps, async (saga) => {
    await saga.seat(ticket);
    await saga.pay(ticket);
  });
}
