import { proxyActivities, sleep, uuid4 } from '@temporalio/workflow';
import { isRefusal, runSaga, stepsFor } from '../../../src/saga/workflow/index.js';

export { sagaEvent, sagaWatchdog } from '../../../src/saga/workflow/index.js';

const step = stepsFor();
const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

export const stepsWith = (options) => ({
  first: step.undoable('act', 'revert'),
  each: step.undoable('act', 'revert', options),
  last: step.undoable('act', 'revert'),
});

/** Calls `each` for `count` items, `width` at a time, between `first` and `last`. */
export const many = ({
  count,
  width = count,
  padding = 0,
  skipsRefused,
  skipsFirst,
  isRandom,
  hasOwnWork,
  ...options
}) =>
  runSaga(stepsWith(options), async ({ first, each, last }) => {
    if (hasOwnWork) await proxyActivities({ startToCloseTimeout: '10s' }).ownWork();
    if (!skipsFirst) await first();
    const call = (n) => {
      const result = each({ n, padding: 'x'.repeat(padding) }, { item: isRandom ? uuid4() : n });
      return skipsRefused
        ? result.catch((error) => (isRefusal(error) ? 'skipped' : Promise.reject(error)))
        : result;
    };
    const results = [];
    for (let from = 0; from < count; from += width)
      results.push(...(await Promise.all(range(from, Math.min(count, from + width)).map(call))));
    await last();
    return count <= 10 ? results : results.length;
  });

/** A workflow that catches whatever its saga throws. */
export const guarded = (options) => many(options).catch(() => 'caught');

export const repeatsAnItem = (batch) =>
  runSaga(stepsWith({ batch }), ({ each }) =>
    Promise.all([1, 2, 1].map((item) => each(item, { item }).catch(() => null))),
  );

export const withChildren = (padding) =>
  runSaga({ kid: step.child('three') }, ({ kid }) =>
    Promise.all(range(0, 10).map((item) => kid('x'.repeat(padding), { item }))),
  );

export const disks = () =>
  runSaga(
    {
      disk: step.undoable('createDisk', 'deleteDisk', {
        batch: 10,
        args: (name) => [name, new Uint8Array([7])],
        undoArgs: ({ result }) => [result.id],
      }),
      last: step.undoable('act', 'revert'),
    },
    async ({ disk, last }) => {
      await Promise.all(['a', 'b'].map((name) => disk(name, { item: name })));
      await last();
    },
  );

/** Its calls are made on both sides of a pivot, and after the commit. */
export const aroundCommit = () =>
  runSaga(
    {
      each: step.undoable('act', 'revert', { batch: 10 }),
      pivot: step.pivot('act'),
      mail: step.final('act', { batch: 10 }),
    },
    async (saga) => {
      await Promise.all([...range(0, 3).map((item) => saga.each(item, { item })), saga.pivot()]);
      const { mail } = saga.commit();
      await Promise.all(range(0, 3).map((item) => mail(item, { item })));
    },
  );

export const sleeper = () =>
  runSaga(stepsWith({}), async ({ first }) => {
    await first();
    await sleep('1 day');
  });

export const three = () =>
  runSaga(stepsWith({}), async ({ first, each, last }) => {
    await first();
    await each();
    await last();
  });
