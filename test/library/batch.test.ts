import { ApplicationFailure } from '@temporalio/common';
import { Worker } from '@temporalio/worker';
import { afterAll, describe, expect, test } from 'vitest';
import { currentStep, NeedsPerson, Pending } from '../../src/saga/worker/index.js';
import { actionsOf } from '../support/actions.js';
import { modes, reset } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { bundleOf, down, loseReply, refuse, startLab } from './lab.js';

const [lab, workflowBundle] = await Promise.all([startLab(), bundleOf('large.ts')]);
const diskCalls = [];
const stopWorker = await lab.startWorker(workflowBundle, 'lab', {
  createDisk: async (name, label) => (
    diskCalls.push([currentStep().item, name, label]),
    { id: `id-${name}` }
  ),
  deleteDisk: async (id) => void diskCalls.push([currentStep().item, id]),
});
afterAll(() => stopWorker().then(lab.stop));

const items = (count) => Array.from({ length: count }, (_, item) => `each:${item}`);
const triesOf = (run, name, count) =>
  Array.from({ length: count }, (_, n) => run.calls(name).filter(({ item }) => item === `${n}`).length);
const only = (wanted, rule) => (act, call) => (call.item === `${wanted}` ? rule(act, call) : act());

function once(rule) {
  let hasStruck = false;
  return (act) => (hasStruck ? act() : ((hasStruck = true), rule(act)));
}

/** The number of calls in each of the run's activities. Its history must replay too. */
async function sizesOf(run) {
  const history = await run.handle.fetchHistory();
  await Worker.runReplayHistory({ workflowBundle }, history, run.id);
  return history.events
    .flatMap((event) => event.activityTaskScheduledEventAttributes?.input.payloads.at(-1) ?? [])
    .map(({ data }) => JSON.parse(Buffer.from(data).toString()).items?.length ?? 1);
}

describe.concurrent.each(modes)('a batched step, in %s mode', (mode) => {
  const saga = (policy = {}) => lab.saga('many', { mode, ...policy });

  test('travels and is undone wave by wave, each call under its own key', async () => {
    const [run, undone] = [saga().on('do last', refuse), []];
    run.on(
      'undo each',
      (act, { item, input, result, outcome }) => (undone.push([+item, input.n, result.id, outcome]), act()),
    );
    const { log } = await run.run({ count: 10, width: 5, batch: 3, skipsFirst: true });
    expect(await run.books(...items(10))).toEqual(Array(10).fill('do undo'));
    expect((await sizesOf(run)).filter((size) => size > 1)).toEqual([3, 2, 3, 2, 3, 2, 3, 2]);
    expect(undone.slice(0, 5).toSorted()).toEqual(
      [5, 6, 7, 8, 9].map((n) => [n, n, `${run.id}:each:${n}`, 'done']),
    );
    expect(log).toEqual(
      (await run.handle.result()).log.map((entry) => ({ ...entry, at: expect.any(String) })),
    );
  });

  test('tries only the call that failed again', async () => {
    const run = saga().on('do each', only(2, once(loseReply)));
    const { status, log } = await run.run({ count: 4, batch: 10 });
    expect([status, triesOf(run, 'do each', 4)]).toEqual(['confirmed', [1, 1, 2, 1]]);
    expect(log.map(({ attempts }) => attempts)).toEqual([1, 1, 1, 2, 1, 1]);
    expect((await run.handle.result()).value).toEqual(items(4).map((key) => ({ id: `${run.id}:${key}` })));
    expect(await run.books(...items(4))).toEqual(Array(4).fill('do'));
  });

  test('undoes all but the call that was refused', async () => {
    const run = saga().on('do each', only(1, refuse));
    expect((await run.run({ count: 3, batch: 10 })).reason).toMatchObject({
      step: 'each',
      item: '1',
      code: 'no',
    });
    expect(await run.books('first', ...items(3), 'last')).toEqual(['do undo', 'do undo', '', 'do undo', '']);
  });
});

describe.concurrent('a batched step', () => {
  const saga = (policy = {}) => lab.saga('many', policy);

  test('has every key in history before a call starts, and answers the others while one is slow', async () => {
    const [run, slow] = [saga(), gate()];
    const named = [];
    run.on('do each', async (act, { item, key }) => {
      const { events } = await run.handle.fetchHistory();
      const inputs = events.flatMap(
        (event) => event.activityTaskScheduledEventAttributes?.input.payloads ?? [],
      );
      named.push(inputs.some(({ data }) => Buffer.from(data).includes(`"${key}"`)));
      return item === '0' ? slow.opened.then(act) : act();
    });
    await run.start({ count: 3, batch: 10 });
    await run.until(({ log }) => log.map(({ outcome }) => outcome).join() === 'done,running,done,done');
    await run.sagas.cancel(run.id);
    expect(run.calls('undo each')).toEqual([]);
    slow.open();
    await run.end();
    expect([named, triesOf(run, 'do each', 3)]).toEqual([
      [true, true, true],
      [1, 1, 1],
    ]);
    expect([await run.books(...items(3)), await sizesOf(run)]).toEqual([
      Array(3).fill('do undo'),
      [1, 3, 3, 1],
    ]);
  });

  test('times a call that hangs out by itself', async () => {
    const run = saga().on(
      'do each',
      only(
        0,
        once(() => gate().opened),
      ),
    );
    const { status } = await run.run({ count: 2, batch: 10, timeoutMs: 1000 });
    expect([status, triesOf(run, 'do each', 2)]).toEqual(['confirmed', [2, 1]]);
  });

  test('lets the flow go on after the refusal of one call', async () => {
    const run = saga().on('do each', only(0, refuse));
    await run.start({ count: 2, batch: 10, skipsRefused: true });
    expect(await run.handle.result()).toMatchObject({ status: 'confirmed', value: ['skipped', {}] });
  });

  test.each([1, 3])('makes exactly the %i tries that it declares', async (stepAttempts) => {
    const run = saga().on('do each', only(1, down));
    const { reason } = await run.run({ count: 2, batch: 10, stepAttempts });
    expect([reason.code, triesOf(run, 'do each', 2)]).toEqual(['outcome_unknown', [1, stepAttempts]]);
    expect(
      run
        .calls('undo each')
        .map(({ outcome }) => outcome)
        .sort(),
    ).toEqual(['done', 'unknown']);
  });

  test('asks a pending call again, with what it said', async () => {
    const accept = (act, { pending }) =>
      pending ? act() : Promise.reject(new Pending({ checkAgainMs: 3_600_000, result: 'job' }));
    const run = saga().on('do each', only(1, accept));
    await run.start({ count: 2, batch: 10 });
    expect((await run.waits()).waiting).toMatchObject([{ item: '1', result: 'job' }]);
    await run.sagas.deliver(run.id, { step: 'each', item: 1 });
    expect([(await run.end()).status, triesOf(run, 'do each', 2)]).toEqual(['confirmed', [1, 2]]);
  });

  test('calls a person for one call, or one undo, who can settle it alone', async () => {
    const run = saga().on(
      'do each',
      only(0, () => Promise.reject(new NeedsPerson('odd'))),
    );
    run.on('do last', refuse).on('undo each', only(2, refuse));
    await run.start({ count: 3, batch: 10 });
    expect((await run.stuck()).open).toMatchObject([{ item: '0', action: 'do' }]);
    await run.sagas.resolve(run.id, {
      step: 'each',
      item: '0',
      outcome: 'done',
      by: 'clerk',
      note: 'checked',
    });
    await run.until(({ open }) => open[0]?.action === 'undo');
    await until(async () => (await run.books('first'))[0] === 'do undo');
    await run.sagas.resolve(run.id, { step: 'each', item: '2', by: 'clerk', note: 'by hand' });
    expect((await run.end()).status).toBe('cancelled');
    expect(await run.books(...items(3))).toEqual(['', 'do undo', 'do']);
  });

  test('shows a hold only once its batch has ended, and parks the next wave', async () => {
    const run = saga().on('do last', refuse);
    const undo = run.pause('undo each');
    await run.start({ count: 4, width: 2, batch: 10 }).then(() => undo.reached);
    const held = run.sagas.hold(run.id);
    await run.until(({ holding }) => holding);
    undo.release();
    await held;
    await run.until(({ held, open }) => held && open.length === 3);
    expect(await run.books('first', ...items(4))).toEqual(['do', 'do', 'do', 'do undo', 'do undo']);
    await run.sagas.retry(run.id);
    await run.end();
    expect(await run.books('first', ...items(4))).toEqual(Array(5).fill('do undo'));
  });

  test('is undone one call at a time if the order is strict', async () => {
    const run = saga({ undoOrder: 'strict' }).on('do last', refuse);
    await run.run({ count: 3, batch: 10 });
    expect(run.calls('undo each').map(({ item }) => item)).toEqual(['2', '1', '0']);
    expect(await sizesOf(run)).toEqual([1, 3, 1, 1, 1, 1, 1]);
  });

  test.each([
    ['terminated', async (run) => (await run.handle.terminate(), await run.sagas.retry(run.id)), 'do undo'],
    ['reset', (run) => reset(lab.client, run.id), 'do'],
  ])('ends whole when its run is %s during a batch', async (_, disturb, books) => {
    const run = saga();
    const each = run.pause('do each');
    await run.start({ count: 3, batch: 10 }).then(() => each.reached);
    await disturb(run);
    each.release();
    await run.end();
    expect(await run.books('first', ...items(3))).toEqual(Array(4).fill(books));
  });

  test('keeps inputs and results within the size of a payload', async () => {
    const run = saga().on('do each', async (act) => (await act(), 'r'.repeat(200_000)));
    await run.on('do last', refuse).start({ count: 15, batch: 100, padding: 200_000 });
    expect((await run.handle.result()).reason.step).toBe('last');
    expect([await run.books(...items(15)), run.calls('do each').length]).toEqual([
      Array(15).fill('do undo'),
      15,
    ]);
  });

  test('sends results that are too large together in parts', async () => {
    const run = saga().on('do each', async (act) => (await act(), 'r'.repeat(200_000)));
    await run.start({ count: 15, batch: 100 });
    expect([(await run.handle.result()).status, run.calls('do each').length]).toEqual(['confirmed', 15]);
  });

  test('gives an existing activity its own arguments, and its own key', async () => {
    const run = lab.saga('disks').on('do last', refuse);
    await run.run();
    const label = new Uint8Array([7]);
    expect(diskCalls).toEqual([
      ['a', 'a', label],
      ['b', 'b', label],
      ['b', 'id-b'],
      ['a', 'id-a'],
    ]);
    expect(await sizesOf(run)).toEqual([2, 1, 2]);
  });

  test('comes before a pivot that was called with it, and may follow the commit', async () => {
    const run = lab.saga('aroundCommit').on('do mail', only(1, once(down)));
    expect((await run.run()).status).toBe('confirmed');
    expect(await sizesOf(run)).toEqual([3, 1, 3, 1]);
    expect(await run.books('mail:0', 'mail:1', 'mail:2')).toEqual(['do', 'do', 'do']);
  });

  test('that waits long for its undo to be tried again gives way', async () => {
    const busy = () => Promise.reject(ApplicationFailure.create({ message: 'busy', nextRetryDelay: '1h' }));
    const run = saga().on('do last', refuse).on('undo each', only(0, busy));
    await run.start({ count: 2, batch: 10 });
    await until(async () => (await run.books('first'))[0] === 'do undo');
    expect(await run.books(...items(2))).toEqual(['do', 'do undo']);
  });

  test.each([10, undefined])(
    'is undone for an item that comes twice, whatever the flow catches (batch: %s)',
    async (batch) => {
      const { reason } = await lab.saga('repeatsAnItem').run(batch);
      expect(reason).toEqual({ code: 'duplicate_step', detail: expect.stringContaining('each (item 1)') });
    },
  );

  test.each(['repeatsAnItemLate', 'repeatsAnItemLast'])(
    '%s needs attention for an item that comes twice after the commit, whatever it catches',
    async (name) => {
      const run = lab.saga(name);
      await run.start();
      expect((await run.stuck()).open).toMatchObject([
        { lastError: expect.stringContaining('mail (item 1)') },
      ]);
      expect(await run.books('mail:1', 'mail:2')).toEqual(['do', 'do']);
    },
  );

  test('makes the rest of the calls that its flow did not await, after a takeover', async () => {
    const run = lab.saga('mailsUnawaited').on('do mail', (act, { item }) => (item === '30' ? down() : act()));
    await run.start();
    await until(() => run.calls('do mail').some(({ item }) => item === '30'));
    await run.handle.terminate();
    await run.on('do mail', (act) => act()).sagas.retry(run.id);
    await run.until(({ finished }) => finished);
    expect(await run.books('mail:29', 'mail:30', 'mail:39')).toEqual(['do', 'do', 'do']);
  });

  test.each([
    [{ batch: '100' }, 'not "100"'],
    [{ batch: 0 }, 'whole number from 1 to 1000'],
    [{ batch: 10, taskQueue: 'other' }, 'cannot go with taskQueue'],
    [{ batch: 10, heartbeatTimeoutMs: 1000 }, 'cannot go with heartbeatTimeoutMs'],
  ])('%o is a mistake', async (options, message) => {
    const run = saga();
    await run.start({ count: 2, ...options });
    await expect(run.handle.result()).rejects.toMatchObject({
      cause: { message: expect.stringContaining(message) },
    });
    expect(run.calls('do first')).toEqual([]);
  });
});

describe.concurrent('billable Actions', () => {
  test.each([
    ['standard', 5],
    ['express', 3],
  ])('of three steps in %s mode are %i', async (mode, actions) => {
    const three = lab.saga('three', { mode });
    expect((await three.run()).status).toBe('confirmed');
    expect(await actionsOf(three.handle)).toBe(actions);
  });

  const deadlinesOf = async (run) =>
    (await run.handle.fetchHistory()).events
      .map((event) => Number(event.timerStartedEventAttributes?.startToFireTimeout.seconds))
      .filter((seconds) => seconds > 800 && seconds <= 900).length;

  test('leave out no timer that the deadline needs: while the flow waits by itself', async () => {
    const run = lab.saga('sleeper');
    await run.start();
    await until(() => deadlinesOf(run));
  });

  test.each([
    ['is pending', () => Promise.reject(new Pending({ checkAgainMs: 3_600_000 }))],
    [
      'is to be tried after the deadline',
      () => Promise.reject(ApplicationFailure.create({ message: 'busy', nextRetryDelay: '1h' })),
    ],
  ])('leave out no timer that the deadline needs: while a step %s', async (_, answer) => {
    const run = lab.saga('three').on('do each', answer);
    await run.start();
    await until(() => deadlinesOf(run));
  });
});

test("the deadline's timer, and no timeout, ends a step on another task queue, so no undo overtakes it", async () => {
  const run = lab.saga('many');
  await run.start({ count: 1, taskQueue: 'nobody' });
  const scheduled = async () =>
    (await run.handle.describe()).raw.pendingActivities.find(
      (pending) => pending.activityOptions.taskQueue.name === 'nobody',
    );
  const { activityOptions } = await until(scheduled);
  expect(Number(activityOptions.scheduleToCloseTimeout?.seconds ?? 0)).toBe(0);
});
