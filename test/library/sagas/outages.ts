import { runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const effect = () => stepsFor().undoable('act', 'revert');

/** Calls `b` for `length` items at once. */
export const wide = (length) =>
  runSaga({ b: stepsFor().undoable('act', 'revert', { batch: 100 }) }, ({ b }) =>
    Promise.all(Array.from({ length }, (_, item) => b(item, { item }))),
  );

/** Runs `a`, `b` unless it skips that, and `c`. If it `says`, the library knows beforehand whether it needs `b`. */
export const errand = ({ skips = false, says = true } = {}) =>
  runSaga(
    { a: effect(), b: effect(), c: effect() },
    async ({ a, b, c }) => {
      await a();
      if (!skips) await b();
      await c();
    },
    says ? { needs: { a: true, b: !skips, c: true } } : undefined,
  );
