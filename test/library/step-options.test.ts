import { Context, heartbeat, sleep } from '@temporalio/activity';
import { currentStep, inStep, NeedsPerson, Pending } from '../../src/saga/worker/index.js';
import { afterAll, describe, expect, test } from 'vitest';
import { modes, story } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { bundleOf, down, loseReply, refuse, startLab } from './lab.js';

class QuotaExceeded extends Error {}

const seen = [];
const existing = {
  createDisk: (...args) => (
    seen.push([currentStep().key, inStep(), args]),
    lab.activities.act(null, currentStep())
  ),
  deleteDisk: (...args) => (
    seen.push([currentStep().key, inStep(), args]),
    lab.activities.revert(currentStep())
  ),
};
const lab = await startLab();
const stops = await Promise.all([
  lab.startWorker(await bundleOf('steps.ts'), 'lab', existing),
  lab.startPlainWorker('plain', existing),
]);
afterAll(() => Promise.all(stops.map((stop) => stop())).then(lab.stop));

const HOUR = 3_600_000;
const act = (act) => act();
const brief = (state) => story(state).replace('↩ c, ', '');
const scheduled = async (run) =>
  (await run.handle.fetchHistory()).events.flatMap(
    (event) => event.activityTaskScheduledEventAttributes ?? [],
  );

describe.concurrent.each(modes)('in %s mode', (mode) => {
  const saga = (policy = {}, type = 'declared') => lab.saga(type, { mode, ...policy });

  describe('a long step', () => {
    const long = { timeoutMs: HOUR, heartbeatTimeoutMs: 1500 };
    function working(run) {
      const [began, order] = [gate(), []];
      run.on('undo b', (act) => (order.push('undo'), act()));
      run.on('do b', async (act) => {
        await act().then(began.open);
        try {
          for (; ; await sleep(50)) heartbeat();
        } finally {
          order.push('stopped');
        }
      });
      return { began: began.opened, order };
    }

    test.each([
      ['a cancel', (run) => run.sagas.cancel(run.id)],
      ['a terminate and a retry', (run) => run.handle.terminate().then(() => run.sagas.retry(run.id))],
    ])('is stopped by %s, and then undone', async (_, stop) => {
      const run = saga();
      const { began, order } = working(run);
      await run.start(long).then(() => began);
      await stop(run);
      expect([brief(await run.end()), order]).toEqual(['✓ a, ? b, ↩ b, ↩ a', ['stopped', 'undo']]);
      expect(await run.books('b')).toEqual(['do undo']);
    });

    test('that falls silent is tried again, and lengthens the deadline', async () => {
      const run = saga();
      const ended = gate();
      run.on('do b', (act) => (Context.current().info.attempt > 1 ? act() : ended.opened));
      expect((await run.run(long).finally(ended.open)).log[1]).toMatchObject({
        outcome: 'done',
        attempts: 2,
      });
      const { events } = await run.handle.fetchHistory();
      const deadline = events.find((event) => event.timerStartedEventAttributes).timerStartedEventAttributes;
      expect(Number(deadline.startToFireTimeout.seconds)).toBeGreaterThan(74 * 60);
    });
  });

  describe('a step on a worker without the plugin', () => {
    const elsewhere = { taskQueue: 'plain', refusedBy: ['QuotaExceeded'] };

    test('is done and undone there, with its result', async () => {
      const run = saga().on('do c', refuse);
      const state = await run.run(elsewhere);
      expect([story(state), await run.books('b')]).toEqual(['✓ a, ✓ b, ✗ c, ↩ b, ↩ a', ['do undo']]);
      expect(run.calls('undo b')).toMatchObject([{ outcome: 'done', result: { id: `${run.id}:b` } }]);
      expect((await scheduled(run)).filter(({ taskQueue }) => taskQueue.name === 'plain')).toHaveLength(2);
    });

    test.each([
      [refuse, { code: 'no', detail: 'not today' }],
      [() => Promise.reject(new QuotaExceeded('8 of 8')), { code: 'QuotaExceeded', detail: '8 of 8' }],
    ])('is refused at its first try, and not undone', async (rule, reason) => {
      const run = saga().on('do b', rule);
      expect((await run.run(elsewhere)).reason).toEqual({ step: 'b', ...reason });
      expect([run.calls('do b').length, run.calls('undo b')]).toEqual([1, []]);
    });

    test('may be pending, or need a person', async () => {
      const run = saga().on('do b', () => Promise.reject(new Pending({ checkAgainMs: 5, result: 'job-1' })));
      await run.start(elsewhere);
      await until(() => run.calls('do b').length > 4);
      expect((await run.waits()).waiting).toMatchObject([{ result: 'job-1' }]);
      run.on('do b', () => Promise.reject(new NeedsPerson('lost', 'no such job')));
      expect((await run.stuck()).open).toMatchObject([{ lastError: 'lost: no such job' }]);
    });

    test('calls a person if its pending undo has only failures until its limit', async () => {
      const run = saga({ pendingLimitMs: 1500 }).on('do c', refuse);
      run.on('undo b', () => (run.on('undo b', down), Promise.reject(new Pending())));
      await run.start(elsewhere);
      expect((await run.stuck()).open).toMatchObject([{ step: 'b', action: 'undo' }]);
      await run.on('undo b', act).sagas.retry(run.id);
      expect([(await run.end()).status, await run.books('b')]).toEqual(['cancelled', ['do undo']]);
    });

    test('calls a person if the queue of its undo has no worker, and holds up no other undo', async () => {
      const run = saga().on('do c', refuse);
      await run.start({ undo: { taskQueue: 'nobody', timeoutMs: 100 } });
      const { open } = await run.until((state) => story(state).endsWith('↩ a'));
      expect(open).toMatchObject([
        { step: 'b', lastError: 'no_worker: no worker has taken it from the task queue nobody' },
      ]);
    });

    test('calls a person if its undo finds nothing', async () => {
      const run = saga()
        .on('do c', refuse)
        .on('undo b', async () => ({ found: false }));
      await run.start(elsewhere);
      expect((await run.stuck()).open[0].lastError).toMatch(/^not_found/);
    });
  });

  describe.each([undefined, 'plain'])('an existing activity on the task queue %s', (taskQueue) => {
    test('gets its own arguments and its key, also from a run that takes over', async () => {
      const run = saga({}, 'positional');
      const c = run.pause('do c');
      await run.start(taskQueue).then(() => c.reached);
      await run.handle.terminate().then(c.release);
      await run.sagas.retry(run.id);
      expect(story(await run.end())).toBe('✓ a, ✓ b, ? c, ↩ c, ↩ b, ↩ a');
      const key = `${run.id}:b:x%2Fy`;
      expect(seen.filter(([seenKey]) => seenKey === key)).toEqual([
        [key, true, ['data', 10]],
        [key, true, ['data', key]],
      ]);
    });

    test('is refused by its own error', async () => {
      const run = saga({}, 'positional').on('do b', () => Promise.reject(new QuotaExceeded('full')));
      expect(brief(await run.run(taskQueue))).toBe('✓ a, ✗ b, ↩ a');
    });

    test('whose undoArgs throws calls a person, and holds up no other undo', async () => {
      const run = saga({}, 'positional').on('do b', loseReply);
      await run.start(taskQueue);
      const { open } = await run.until((state) => story(state).endsWith('↩ a'));
      expect(open).toMatchObject([{ step: 'b', lastError: expect.stringMatching(/^undo_args: TypeError/) }]);
    });
  });

  test('no undo goes without its arguments where a marker cannot record that they threw', async ({
    onTestFinished,
  }) => {
    const [taskQueue, patchActivationCallback] = [`unpatched-${mode}`, () => false];
    const createDisk = () => Promise.reject(new Error('no reply'));
    onTestFinished(
      await lab.startWorker(
        await bundleOf('steps.ts'),
        taskQueue,
        { createDisk },
        { patchActivationCallback },
      ),
    );
    const run = lab.saga('positional', {}, { taskQueue });
    await run.start();
    const { events } = await until(
      () => run.handle.fetchHistory(),
      ({ events }) => events.some((event) => event.workflowTaskFailedEventAttributes),
    );
    expect(JSON.stringify(events)).toContain('undoArgs threw: TypeError');
    expect(JSON.stringify(events)).not.toContain('deleteDisk');
    await run.handle.terminate();
  });

  test('an undo has its own policy, and takes the rest from its step', async () => {
    const run = saga().on('do c', refuse);
    await run.run({
      timeoutMs: 20_000,
      heartbeatTimeoutMs: 9000,
      undo: { timeoutMs: 30_000, taskQueue: 'plain' },
    });
    const ofB = (await scheduled(run)).filter(
      ({ heartbeatTimeout }) => Number(heartbeatTimeout.seconds) === 9,
    );
    expect(ofB.map((of) => [of.taskQueue.name, Number(of.startToCloseTimeout.seconds)])).toEqual([
      ['lab', 21],
      ['plain', 31],
    ]);
  });

  describe.each([undefined, 'plain'])('a key with a lifetime, on the task queue %s', (taskQueue) => {
    const options = { taskQueue, keyLifetimeMs: 4000, stepAttempts: 1000 };

    test.each([
      ['fails', loseReply],
      ['is pending', (act) => act().then(() => Promise.reject(new Pending({ checkAgainMs: 300 })))],
    ])('gets no later try if its step %s, not even on a retry', async (_, rule) => {
      const times = [];
      const run = saga().on('do b', (act) => (times.push(Date.now()), rule(act)));
      await run.start(options);
      expect((await run.stuck()).open).toMatchObject([
        { step: 'b', lastError: expect.stringMatching(/^key_expired/) },
      ]);
      await run.sagas.retry(run.id);
      await run.sagas.resolve(run.id, { step: 'b', outcome: 'done', by: 'clerk', note: 'it is there' });
      expect([(await run.end()).status, await run.books('b')]).toEqual(['confirmed', ['do']]);
      expect(times.length).toBeGreaterThan(0);
      expect(times.at(-1) - times[0]).toBeLessThan(options.keyLifetimeMs + 500);
    });
  });

  test("a try that began within its key's lifetime may finish after it", async () => {
    const run = saga().on('do b', async (act) => {
      const expiresAt = Date.now() + 4000;
      return until(() => Date.now() > expiresAt).then(act);
    });
    expect((await run.run({ keyLifetimeMs: 4000, timeoutMs: HOUR })).status).toBe('confirmed');
  });

  test('a step of unknown outcome is not undone by a key that has been forgotten', async () => {
    const run = saga({ stepAttempts: 1000 }).on('do b', down);
    await run.start({ keyLifetimeMs: 4000 });
    await until(() => run.calls('do b').length > 0);
    const expiresAt = Date.now() + 4000;
    await run.handle.terminate();
    await until(() => Date.now() > expiresAt);
    await run.on('do b', act).sagas.retry(run.id);
    const { open } = await run.until((state) => story(state).endsWith('↩ a'));
    expect([open, run.calls('undo b')]).toMatchObject([
      [{ step: 'b', lastError: expect.stringMatching(/^key_expired/) }],
      [],
    ]);
  });

  describe('a cancel window', () => {
    test.each(['declared', 'withPivot'])('keeps %s from committing', async (type) => {
      const run = saga({ cancelWindowMs: HOUR, deadlineMs: 1 }, type);
      await run.start();
      await run.until(
        ({ log }) => log.length === (type === 'declared' ? 3 : 1) && log.at(-1).outcome === 'done',
      );
      expect(await run.sagas.cancel(run.id)).toBe('undoing');
      expect((await run.end()).reason.code).toBe('cancel_requested');
      expect(await run.books('a', 'pivot')).toEqual(['do undo', '']);
    });

    test('ends', async () => {
      const run = saga({ cancelWindowMs: 1500 });
      expect((await run.run()).status).toBe('confirmed');
      await run.handle.result();
      const { startTime, closeTime } = await run.handle.describe();
      expect(closeTime - startTime).toBeGreaterThanOrEqual(1500);
    });
  });
});
