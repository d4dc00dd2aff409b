import { runSaga } from '../../../src/saga/workflow/index.js';
import { steps } from '../../../src/workflows/order.js';

export * from '../../../src/workflows/index.js';

export async function reserveFirst(order) {
  return runSaga(steps, async (saga) => {
    await saga.reserve(order);
    await saga.charge(order);
    const booking = await saga.book(order);
    await saga.commit().notify({ order, booking });
  });
}
