import { Worker } from '@temporalio/worker';
import { afterAll, expect, test } from 'vitest';
import { modes, story } from '../support/shop.js';
import { until } from '../support/until.js';
import { bundleOf, down, refuse, startLab } from './lab.js';

const [lab, current, next] = await Promise.all([
  startLab(),
  bundleOf('flows.ts'),
  bundleOf('next-release.ts'),
]);
afterAll(lab.stop);

test.concurrent.each(modes)('a step is added with runs in flight, in %s mode', async (mode) => {
  const saga = () => lab.saga('growing', { mode, stepAttempts: 1000 }, { taskQueue: mode });
  const [finished, beforeIt, pastIt, undoing, fresh] = [saga(), saga(), saga(), saga(), saga()];
  const inFlight = [
    [beforeIt, 'do a'],
    [pastIt, 'do c'],
    [undoing, 'do c'],
  ];

  const stopOld = await lab.startWorker(current, mode);
  await finished.run();
  for (const [run, call] of inFlight) {
    await run.on(call, down).start();
    await run.until(({ log }) => log.at(-1)?.attempts > 1);
  }
  await undoing.on('undo a', down).sagas.cancel(undoing.id);
  await undoing.until(({ open }) => open.length > 0);
  await stopOld();

  for (const [run, call] of [...inFlight, [undoing, 'undo a']]) run.on(call, (act) => act());
  const stopNew = await lab.startWorker(next, mode);
  await fresh.start();
  const runs = [finished, beforeIt, pastIt, undoing, fresh];
  const stories = (await Promise.all(runs.map((run) => run.end()))).map(story);
  await stopNew();

  expect(stories).toEqual(['✓ a, ✓ c', '✓ a, ✓ b, ✓ c', '✓ a, ✓ c', '✓ a, ? c, ↩ c, ↩ a', '✓ a, ✓ b, ✓ c']);
  const histories = await Promise.all(
    runs.map(async ({ id, handle }) => ({ workflowId: id, history: await handle.fetchHistory() })),
  );
  const errors = [];
  for await (const { error } of Worker.runReplayHistories({ workflowBundle: next }, histories))
    errors.push(error);
  expect(errors).toEqual(runs.map(() => undefined));
});

test.concurrent(
  'after a refusal, express mode undoes a step by key only if a deploy came between',
  async () => {
    const [taskQueue, steps] = ['refusals', { a: {}, c: {} }];
    const saga = () => lab.saga('growing', { mode: 'express', stepAttempts: 1000 }, { taskQueue, steps });
    const [before, across] = [saga().on('do c', refuse), saga().on('do c', down)];

    const stopOld = await lab.startWorker(current, taskQueue);
    await Promise.all([before.run(), across.start()]);
    await across.until(({ log }) => log.at(-1)?.attempts > 1);
    await stopOld();
    across.on('do c', refuse);
    const stopNew = await lab.startWorker(next, taskQueue);
    const stories = [story(await before.end()), story(await across.end())];
    await stopNew();

    expect(stories).toEqual(['✓ a, ✗ c, ↩ a', '✓ a, ✗ c, ↩ b, ↩ a']);
    for (const { id, handle } of [before, across])
      await Worker.runReplayHistory({ workflowBundle: next }, await handle.fetchHistory(), id);
  },
);

test.concurrent(
  'a bug stalls the run, which is listed and alerts, until a fix is deployed; a second stall alerts again',
  { timeout: 180_000 },
  async ({ skip }) => {
    const { serverVersion } = await lab.client.workflowService.getSystemInfo({});
    skip(serverVersion < '1.30', 'this server does not mark stalled runs');
    const run = lab.saga('buggy');
    const stopBuggy = await lab.startWorker(current);
    // The server marks a run after five failed tasks, and lets most of them time out.
    await run.sagas.start(run.id, [{}], { workflowTaskTimeout: '1s' });

    const { open } = await run.until(({ status }) => status === 'needs_attention');
    expect(open).toMatchObject([
      { step: 'workflow', lastError: expect.stringMatching(/^stalled: .*'field'/) },
    ]);
    await until(async () =>
      (await run.sagas.list({ status: 'needs_attention' })).sagas.some(({ id }) => id === run.id),
    );
    await until(() => lab.events.some(({ sagaId }) => sagaId === run.id));
    await stopBuggy();

    run.on('do b', async (act) => void (await act()));
    const stopFixed = await lab.startWorker(next);
    await until(() => run.alerts().length > 1);
    await stopFixed();
    expect(run.alerts().map(({ open }) => /'(\w+)'/.exec(open[0].lastError)[1])).toEqual(['field', 'id']);
    expect(await run.books('a', 'b')).toEqual(['do', 'do']);
  },
);
