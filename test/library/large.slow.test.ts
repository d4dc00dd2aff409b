import { Worker } from '@temporalio/worker';
import { afterAll, describe, expect, test } from 'vitest';
import { until } from '../support/until.js';
import { bundleOf, down, refuse, startLab } from './lab.js';

const LONG_MS = 280_000;
const [lab, workflowBundle] = await Promise.all([startLab(), bundleOf('large.ts')]);
let ownWork = 0;
const stopWorker = await lab.startWorker(workflowBundle, 'lab', { ownWork: async () => void ownWork++ });
afterAll(() => stopWorker().then(lab.stop));

/** How many items have each kind of entry in the books. */
async function tally(run) {
  const counts = {};
  for (const key of new Set(run.calls('do each').map(({ key }) => key))) {
    const books = await lab.provider.books(key);
    counts[books] = (counts[books] ?? 0) + 1;
  }
  return counts;
}

/** The histories of the saga's runs, oldest first. Each must replay. */
async function runsOf({ id }) {
  const histories = [];
  for (let runId; runId !== '';) {
    const history = await lab.client.workflow.getHandle(id, runId).fetchHistory();
    await Worker.runReplayHistory({ workflowBundle }, history, id);
    histories.unshift(history);
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return histories;
}

describe('a large saga', { timeout: LONG_MS }, () => {
  test('continues as new, forward and while it is undone, past a catch, and calls nothing twice', async () => {
    const run = lab.saga('guarded').on('do last', refuse);
    run.on('do each', (act, { item }) => (item === '7' ? refuse() : act()));
    await run.start({ count: 1100, width: 1, skipsRefused: true });
    expect((await run.handle.result()).reason.step).toBe('last');
    expect([await tally(run), run.calls('do each').length]).toEqual([{ 'do undo': 1099, '': 1 }, 1100]);
    const undone = run.calls('undo each').map(({ item }) => +item);
    expect(undone).toEqual(undone.toSorted((a, b) => b - a));
    expect([undone.length, (await runsOf(run)).length]).toEqual([1099, 3]);
    expect((await run.sagas.state(run.id)).log).toHaveLength(2202);
    const listed = () =>
      run.sagas.list({ idPrefix: run.id }).then(({ sagas }) => sagas.map(({ status }) => status));
    await expect.poll(listed).toEqual(['cancelled']);
  });

  test('is undone if its flow would call other keys in a new run', async () => {
    const run = lab.saga('many');
    await run.start({ count: 3000, width: 150, isRandom: true });
    expect((await run.handle.result()).reason.code).toBe('flow_diverged');
    expect(Object.keys(await tally(run))).toEqual(['do undo']);
  });

  test('calls no pivot in a new run that has dropped some of its calls', async () => {
    const run = lab.saga('dropsItems');
    await run.start();
    expect((await run.handle.result()).reason?.code).toBe('flow_diverged');
    expect([run.calls('do pivot'), Object.keys(await tally(run))]).toEqual([[], ['do undo']]);
  });

  test('need not repeat the calls that its flow made before it continued as new by itself', async () => {
    const run = lab.saga('pages');
    await run.start();
    expect((await run.handle.result()).status).toBe('confirmed');
    expect([await tally(run), run.calls('do each').length]).toEqual([{ do: 3300 }, 3300]);
    expect((await runsOf(run)).length).toBeGreaterThan(3);
  });

  test.each(['divergesLate', 'dropsItemsLate'])(
    '%s stalls, since its new run makes other calls after the commit',
    async (name) => {
      const run = lab.saga(name);
      await run.start();
      await until(() => run.calls('do mail').length > 1000, undefined, LONG_MS);
      const failure = await until(async () => {
        const { events } = await run.handle.fetchHistory();
        return events.findLast((event) => event.workflowTaskFailedEventAttributes?.failure);
      });
      expect(failure.workflowTaskFailedEventAttributes.failure.message).toContain('did not call mail again');
      await run.handle.terminate();
    },
  );

  test('stays in its run if its workflow does more than its steps', async () => {
    const run = lab.saga('many');
    await run.start({ count: 3000, width: 150, hasOwnWork: true });
    expect((await run.handle.result()).status).toBe('confirmed');
    const runs = await runsOf(run);
    expect([ownWork, runs.length, await tally(run)]).toEqual([1, 1, { do: 3000 }]);
    expect(runs[0].events.length).toBeGreaterThan(9000);
  });

  test('may call 5,000 steps at once', async () => {
    const run = lab.saga('many');
    await run.start({ count: 5000 });
    expect((await run.handle.result()).status).toBe('confirmed');
    expect([await tally(run), run.calls('do each').length]).toEqual([{ do: 5000 }, 5000]);
  });

  test('is undone when results that come all at once would overfill its history', async () => {
    const run = lab.saga('many').on('do each', async (act) => (await act(), 'r'.repeat(100_000)));
    await run.start({ count: 600, batch: 100 });
    expect((await run.handle.result()).reason.code).toBe('saga_too_large');
    expect(await tally(run)).toEqual({ 'do undo': 600 });
  });

  test('starts children whose inputs are too large together for one workflow task', async () => {
    const run = lab.saga('withChildren');
    await run.start(500_000);
    expect((await run.handle.result()).status).toBe('confirmed');
  });

  test('is refused past 30,000 steps, before any of them is called', async () => {
    const run = lab.saga('many');
    await run.start({ count: 1_000_000, batch: 100 });
    expect((await run.handle.result()).reason).toMatchObject({
      code: 'saga_too_large',
      detail: expect.stringContaining('30000 steps'),
    });
    expect([run.calls('do each'), await run.books('first')]).toEqual([[], ['do undo']]);
  });

  test.each([
    ['batched', { count: 2500, batch: 100 }],
    ['single', { count: 60, width: 1 }],
  ])('undoes its first step although all its %s undos fail', async (_, shape) => {
    const run = lab.saga('many', { undoAttempts: 10, retryIntervalMs: 4000 });
    await run.on('do last', refuse).on('undo each', down).start(shape);
    await until(async () => (await run.books('first'))[0] === 'do undo');
    expect(new Set(run.calls('undo each').map(({ item }) => item)).size).toBeLessThanOrEqual(1000);
    run.on('undo each', (act) => act());
    expect((await run.handle.result()).status).toBe('cancelled');
    expect(await tally(run)).toEqual({ 'do undo': shape.count });
  });
});
