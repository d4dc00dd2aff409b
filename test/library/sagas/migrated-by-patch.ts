// The workflow keeps its name, and a patch tells its old runs from its new ones.
import { patched } from '@temporalio/workflow';
import { orderWorkflow as handWritten } from './hand-written.js';
import { orderSaga } from './migrated-by-name.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

export async function orderWorkflow(order) {
  return patched('saga') ? orderSaga(order) : handWritten(order);
}
