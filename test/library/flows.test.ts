import { afterAll, describe, expect, test } from 'vitest';
import { modes, story } from '../support/shop.js';
import { until } from '../support/until.js';
import { bundleOf, loseReply, refuse, startLab } from './lab.js';
import { steps } from './sagas/flows.js';

const lab = await startLab();
const stopWorker = await lab.startWorker(await bundleOf('flows.ts'));
afterAll(() => stopWorker().then(lab.stop));

describe.concurrent.each(modes)('flows in %s mode', (mode) => {
  const saga = (type, policy = {}) => lab.saga(type, { mode, ...policy }, { steps });

  test("the run returns the state that its history shows, and the flow's value", async () => {
    const run = saga('line');
    const state = await run.run();
    expect(await run.handle.result()).toEqual({ ...state, value: 'all done' });
  });

  test('each round of a loop has its own key, and its undo gets its input', async () => {
    const run = saga('loop').on('do b', refuse);
    await run.run(['x', 'y:z']);
    expect(run.calls('undo a').map(({ input }) => input)).toEqual([{ item: 'y:z' }, { item: 'x' }]);
    expect(await run.books('a:x', 'a:y%3Az')).toEqual(['do undo', 'do undo']);
  });

  test('an item that comes twice undoes the saga instead of being skipped', async () => {
    const run = saga('loop');
    expect((await run.run(['x', 'x'])).reason.code).toBe('duplicate_step');
    expect(await run.books('a:x')).toEqual(['do undo']);
  });

  test('a read picks a branch, is not undone, and what follows it is no local activity', async () => {
    const run = saga('branch').on('do c', refuse);
    expect(story(await run.run())).toBe('✓ look, ✓ a, ✗ c, ↩ a');
    const { events } = await run.handle.fetchHistory();
    const scheduled = events.flatMap(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? [],
    );
    expect(scheduled).toEqual(['look', 'act', 'act', 'revert']);
  });

  test('a flow may catch a refusal and take another way', async () => {
    const state = await saga('fallback').on('do a', refuse).run();
    expect([state.status, story(state)]).toEqual(['confirmed', '✗ a, ✓ b']);
  });

  test("a flow cannot catch an unknown outcome, and a step's own policy holds", async () => {
    const run = saga('swallow').on('do once', loseReply);
    expect(await run.run()).toMatchObject({
      status: 'cancelled',
      log: expect.arrayContaining([expect.objectContaining({ outcome: 'unknown', attempts: 1 })]),
    });
    expect(await run.books('once', 'last')).toEqual(['do undo', '']);
  });

  test("a failure of the flow's own undoes it", async () => {
    const run = saga('givesUp');
    expect((await run.run()).reason).toEqual({ code: 'second_thoughts', detail: 'changed my mind' });
    expect(await run.books('a')).toEqual(['do undo']);
  });

  test.each(['awaitsLate', 'neverAwaits'])('a refusal undoes a flow that %s', async (type) => {
    const run = saga(type).on('do b', refuse);
    run.on('do a', (act) =>
      run.until(({ log }) => log.some(({ outcome }) => outcome === 'refused')).then(act),
    );
    expect((await run.run()).reason).toMatchObject({ step: 'b', code: 'no' });
    expect(await run.books('a')).toEqual(['do undo']);
  });

  test('a saga too large for another run to take over is undone', async () => {
    const run = saga('loop').on('do a', async (act) => (await act(), 'x'.repeat(240_000)));
    await run.start(Array.from({ length: 35 }, (_, index) => index + 1));
    expect((await run.handle.result()).reason.code).toBe('saga_too_large');
    expect(await run.books('a:1', 'a:34', 'a:35')).toEqual(['do undo', 'do undo', '']);
  });

  test('a result too large for history is undone, not hung on', async () => {
    const run = saga('line').on('do a', async (act) => (await act(), 'x'.repeat(3e6)));
    expect((await run.run()).reason.detail).toContain('256 kB');
    expect(await run.books('a')).toEqual(['do undo']);
  });

  test('continue-as-new carries the log, and the saga is listed once', async () => {
    const run = saga('continued').on('do b', refuse);
    expect(story(await run.run())).toMatch(/^✓ a, ✗ b, .*↩ a$/);
    const rows = async () =>
      (await run.sagas.list()).sagas.filter(({ id }) => id === run.id).map(({ status }) => status);
    await until(rows, (statuses) => statuses.join() === 'cancelled');
  });

  describe('a pivot', () => {
    test('that is refused undoes the rest', async () => {
      expect(story(await saga('withPivot').on('do pivot', refuse).run())).toBe('✓ a, ✗ pivot, ↩ a');
    });

    test('waits for the steps beside it, and does not run if one is refused', async () => {
      const run = saga('sideBySide').on('do b', refuse);
      await run.run();
      expect(await run.books('a', 'pivot')).toEqual(['do undo', '']);
    });

    test.each([
      ['committed', (act) => act(), ['do', 'do', 'do']],
      ['undoing', refuse, ['do undo', '', '']],
    ])('outlasts cancel and deadline, and its answer decides: %s', async (answer, outcome, books) => {
      let answering = loseReply;
      const run = saga('withPivot', { deadlineMs: 6000 }).on('do pivot', (act) =>
        answering(answer === 'committed' ? act : async () => {}),
      );
      await run.start();
      expect((await run.until(({ open }) => open.length > 0)).open).toMatchObject([
        { step: 'pivot', action: 'do' },
      ]);
      await run.handle.cancel();
      const cancelling = run.sagas.cancel(run.id);
      await until(
        async () =>
          (await run.handle.fetchHistory()).events.filter((event) => event.timerFiredEventAttributes)
            .length === 2,
      );
      expect((await run.sagas.state(run.id)).reason).toBeUndefined();

      answering = outcome;
      await run.sagas.retry(run.id);
      expect(await cancelling).toBe(answer);
      await run.end();
      expect(await run.books('a', 'pivot', 'last')).toEqual(books);
    });

    test('that was running when the run was terminated is asked again', async () => {
      const run = saga('withPivot');
      const { reached, release } = run.pause('do pivot');
      await run.start();
      await reached;
      await run.handle.terminate();
      release();
      expect(await run.sagas.cancel(run.id)).toBe('committed');
      await run.end();
      expect(await run.books('a', 'pivot', 'last')).toEqual(['do', 'do', 'do']);
    });

    test.each([
      ['done', 'confirmed', ['do', 'do']],
      ['refused', 'cancelled', ['do undo', '']],
    ])('that stays unknown waits for a person, who says %s', async (outcome, status, books) => {
      const run = saga('withPivot').on('do pivot', () => Promise.reject(new Error('down')));
      await run.start();
      await run.until(({ open }) => open.length > 0);
      await run.sagas.resolve(run.id, { step: 'pivot', outcome, by: 'clerk', note: 'asked the bank' });
      expect((await run.end()).status).toBe(status);
      expect(await run.books('a', 'last')).toEqual(books);
    });
  });
});

test.each([
  ['the same steps', steps, '✗ a'],
  ['other steps', { a: steps.a }, '✗ a, ↩ once, ↩ c, ↩ b'],
])('in express mode, a refusal in a saga started with %s', async (_, stepsAtStart, expected) => {
  const run = lab.saga('line', { mode: 'express' }, { steps: stepsAtStart }).on('do a', refuse);
  expect(story(await run.run())).toBe(expected);
});
