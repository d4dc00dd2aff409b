import { continueAsNew, proxyActivities, sleep, uuid4, workflowInfo } from '@temporalio/workflow';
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

export const repeatsAnItemLate = () =>
  runSaga({ mail: step.final('act') }, async (saga) => {
    const { mail } = await saga.commit();
    for (const item of [1, 2, 1]) mail(item, { item }).catch(() => null);
  });

/** The repeat is made only after the flow has returned. */
export const repeatsAnItemLast = () =>
  runSaga({ mail: step.final('act') }, async (saga) => {
    const { mail } = await saga.commit();
    for (const item of [1, 2]) mail(item, { item }).then(() => mail(1, { item: 1 }).catch(() => null));
  });

/** It returns while its mails are still going out, one after another. */
export const mailsUnawaited = () =>
  runSaga({ mail: step.final('act') }, async (saga) => {
    const { mail } = await saga.commit();
    void (async () => {
      for (const item of range(0, 40)) await mail(item, { item });
    })();
  });

/** In a new run it has fewer items after its commit. */
export const dropsItemsLate = () =>
  runSaga({ mail: step.final('act') }, async (saga) => {
    const { mail } = await saga.commit();
    const count = workflowInfo().continuedFromExecutionRunId ? 150 : 3000;
    for (let from = 0; from < count; from += 150)
      await Promise.all(range(from, from + 150).map((item) => mail(item, { item })));
  });

/** It continues as new by itself after each page, and the second page is too long for one run. */
export const pages = (page = 0) =>
  runSaga({ each: step.undoable('act', 'revert') }, async ({ each }) => {
    for (let from = 0; from < (page === 1 ? 3000 : 150); from += 150)
      await Promise.all(range(from, from + 150).map((n) => each(n, { item: `${page}-${n}` })));
    if (page < 2) await continueAsNew(page + 1);
  });

/** In a new run it has fewer items before its pivot. */
export const dropsItems = () =>
  runSaga({ each: step.undoable('act', 'revert'), pivot: step.pivot('act') }, async ({ each, pivot }) => {
    const count = workflowInfo().continuedFromExecutionRunId ? 150 : 3000;
    for (let from = 0; from < count; from += 150)
      await Promise.all(range(from, from + 150).map((item) => each(item, { item })));
    await pivot();
  });

/** Its items after the commit are random, and it ignores their errors. */
export const divergesLate = () =>
  runSaga({ mail: step.final('act') }, async (saga) => {
    const { mail } = await saga.commit();
    for (let wave = 0; wave < 20; wave++)
      await Promise.allSettled(range(0, 150).map((n) => mail(n, { item: uuid4() })));
  });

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
