import { runSaga } from '../../../src/saga/workflow/index.js';
import { steps } from './flows.js';

export { grown as growing, sagaEvent, sagaWatchdog } from './flows.js';

export const buggy = () => runSaga(steps, (saga) => saga.a());
