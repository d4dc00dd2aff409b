import { runSaga } from '../../../src/saga/workflow/index.js';
import { steps } from './flows.js';

export { grown as growing, sagaEvent, sagaWatchdog } from './flows.js';

/** Mended, but with a second bug further on, which strikes if `b` answers nothing. */
export const buggy = () =>
  runSaga(steps, async (saga) => {
    await saga.a();
    return (await saga.b()).id;
  });
