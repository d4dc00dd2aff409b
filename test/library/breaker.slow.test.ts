import { randomUUID } from 'node:crypto';
import { ScheduleNotFoundError } from '@temporalio/client';
import { afterAll, describe, expect, test } from 'vitest';
import { FAILING_AFTER_MS } from '../../src/saga/model/attempts.js';
import { modes, story } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { bundleOf, down, loseReply, refuse, startLab } from './lab.js';

const [lab, bundle] = await Promise.all([startLab(), bundleOf('outages.ts')]);
afterAll(lab.stop);

const act = (act) => act();
const cancel = (saga) => saga.sagas.cancel(saga.id).then(saga.end);
const several = (count, make) => Promise.all(Array.from({ length: count }, make));
const isHeldBack = ({ waiting }) => waiting.some(({ kind }) => kind === 'outage');
const callsOf = (saga) =>
  ['a', 'b', 'c'].flatMap((step) => [`do ${step}`, `undo ${step}`]).flatMap(saga.calls);

/** A task queue with a worker, and so a breaker, of its own. `faults` answer the calls of all its sagas. */
async function startQueue({ onTestFinished }, shared = {}) {
  const taskQueue = randomUUID();
  let stop = await lab.startWorker(bundle, taskQueue);
  onTestFinished(() => stop());
  const faults = {};

  async function start(input = {}, policy = {}) {
    const patient = { stepAttempts: 100, undoAttempts: 100, retryIntervalMs: 200 };
    const saga = lab.saga('errand', { ...patient, ...shared, ...policy }, { taskQueue });
    for (const call of ['do b', 'undo b', 'do c']) saga.on(call, (run) => (faults[call] ?? act)(run));
    await saga.start(input);
    return saga;
  }
  return {
    ...{ taskQueue, faults, start },
    run: async (input?) => (await start(input)).end(),
    restart: async () => void (await stop(), (stop = await lab.startWorker(bundle, taskQueue))),
    /** Starts sagas until one is held back, and stays so during `look`. Any other may go ahead as a probe. */
    async heldBack(input?, look = async (_saga) => {}) {
      for (;;) {
        const saga = await start(input);
        const state = await saga.until((state) => isHeldBack(state) || saga.calls('do b').length > 1);
        if (!isHeldBack(state)) continue;
        const seen = await look(saga);
        const [calls, books] = [callsOf(saga), await saga.books('a', 'b', 'c')];
        if (!(await waitOf(saga)).wasLetGo)
          return Object.assign(saga, { held: { state, seen, calls, books } });
      }
    },
  };
}

describe.concurrent('while a step is down', () => {
  test.for(modes)('new %s sagas wait with no effect, say what for, and follow', async (mode, context) => {
    const queue = await startQueue(context, { mode });
    queue.faults['do b'] = down;
    const saga = await queue.heldBack();
    expect(saga.held.state).toMatchObject({
      status: 'pending',
      log: [],
      waiting: [{ step: 'b', action: 'do', kind: 'outage' }],
    });
    expect(saga.held.calls).toEqual([]);
    expect(story(await queue.run({ skips: true }))).toBe('✓ a, ✓ c');

    delete queue.faults['do b'];
    expect(await saga.end()).toMatchObject({ status: 'confirmed', waiting: [] });
    expect(await saga.books('a', 'b', 'c')).toEqual(['do', 'do', 'do']);
  });

  test('one large saga shows it too, and the next waits with its first batch', async (context) => {
    const { taskQueue } = await startQueue(context);
    let rule = down;
    const sagas = [];
    async function start(count) {
      const saga = lab.saga('wide', { stepAttempts: 100, retryIntervalMs: 500 }, { taskQueue });
      sagas.push(saga.on('do b', (run) => rule(run)));
      return saga.start(count).then(() => saga);
    }
    const first = await start(60);
    await until(() => first.calls('do b').length > 5 * 60);
    const second = await start(1100);
    await until(async () => (await waitOf(second)).wasHeldBack);
    rule = act;
    for (const saga of sagas) expect((await saga.end()).status).toBe('confirmed');
    expect(await second.books('b:0', 'b:1099')).toEqual(['do', 'do']);
    // It shows as held back until its first thousand calls have begun again, so no other may go before them.
    expect(Number(second.calls('do b')[0].item)).toBeLessThan(1000);
  });

  test('a step that hangs holds sagas back too', async (context) => {
    const queue = await startQueue(context, { timeoutMs: 1000 });
    const back = gate();
    queue.faults['do b'] = (run) => back.opened.then(run);
    const saga = await queue.heldBack().finally(back.open);
    expect((await saga.end()).status).toBe('confirmed');
  });

  test('a cancel or the deadline ends the wait, and no service is called', async (context) => {
    const queue = await startQueue(context);
    queue.faults['do b'] = down;
    const { held } = await queue.heldBack({}, cancel);
    expect(held).toMatchObject({ seen: { status: 'cancelled', log: [], waiting: [] }, calls: [] });

    // The newest saga that waits may be sent ahead as a probe before its deadline.
    const late = await until(
      async () => {
        const saga = await queue.start({}, { deadlineMs: 1500 });
        return { saga, ...(await saga.end()) };
      },
      ({ reason }) => reason.detail.includes('since b was down'),
    );
    expect(late).toMatchObject({ status: 'cancelled', reason: { code: 'deadline' }, log: [] });
    expect(callsOf(late.saga)).toEqual([]);
  });

  test('an express saga that is cancelled while it waits leaves nothing in the books', async (context) => {
    const queue = await startQueue(context, { mode: 'express' });
    queue.faults['do b'] = down;
    const { held } = await queue.heldBack({}, cancel);
    expect(held).toMatchObject({ seen: { status: 'cancelled' }, books: ['', '', ''] });
  });

  test('a probe finds the step back when no saga is trying it any more', async (context) => {
    const queue = await startQueue(context, { stepAttempts: 2 });
    queue.faults['do b'] = down;
    const saga = await queue.heldBack();
    delete queue.faults['do b'];
    expect((await saga.end()).status).toBe('confirmed');
  });

  test('a saga that does not say what it needs waits if most sagas call the step', async (context) => {
    const queue = await startQueue(context);
    queue.faults['do b'] = down;
    const saga = await queue.heldBack({ says: false });
    expect(saga.held.calls).toEqual([]);
    delete queue.faults['do b'];
    expect((await saga.end()).status).toBe('confirmed');
  });

  test('and goes ahead if few do', async (context) => {
    const queue = await startQueue(context, { retryIntervalMs: 1000 });
    await several(20, () => queue.run({ says: false, skips: true }));
    queue.faults['do b'] = down;
    await queue.heldBack();
    const sagas = await several(3, () => queue.start({ says: false, skips: true }));
    for (const saga of sagas) {
      expect((await saga.end()).status).toBe('confirmed');
      expect((await waitOf(saga)).wasHeldBack).toBe(false);
    }
  });

  test('a first effect that was tried is not taken for untried after a reset of its activity', async (context) => {
    const queue = await startQueue(context);
    const saga = lab.saga(
      'errand',
      { stepAttempts: 100, retryIntervalMs: 60_000 },
      { taskQueue: queue.taskQueue },
    );
    await saga.on('do a', loseReply).start();
    await saga.until(({ log }) => log[0]?.error);
    queue.faults['do b'] = down;
    await queue.heldBack();
    const [{ activityId: id }] = (await saga.handle.describe()).raw.pendingActivities;
    await lab.client.workflowService.resetActivity({
      namespace: 'default',
      execution: { workflowId: saga.id },
      id,
    });
    await saga.until((state) => saga.calls('do a').length > 1 || isHeldBack(state));
    await cancel(saga);
    expect(await saga.books('a')).toEqual(['do undo']);
  });

  test('a worker that shuts down passes its waiting sagas on, and the next one holds them', async (context) => {
    const queue = await startQueue(context);
    queue.faults['do b'] = down;
    const sagas = [await queue.heldBack(), ...(await several(3, () => queue.heldBack()))];
    const placeOf = async ({ handle }) =>
      (await handle.describe()).raw.pendingActivities.find(
        ({ activityType, lastStartedTime }) => activityType.name === 'sagaAwaitRecovery' && lastStartedTime,
      );
    await until(async () => (await Promise.all(sagas.map(placeOf))).filter(Boolean).length > 2);
    await queue.restart();
    // The new worker knows nothing of the step, so it sends one ahead at once.
    const isHeldAnew = async (saga) => (await placeOf(saga))?.attempt === 2 && callsOf(saga).length === 0;
    await until(async () => (await Promise.all(sagas.map(isHeldAnew))).filter(Boolean).length > 1);

    delete queue.faults['do b'];
    for (const saga of sagas) {
      expect((await saga.end()).status).toBe('confirmed');
      expect(await saga.books('a', 'b', 'c')).toEqual(['do', 'do', 'do']);
    }
  });
});

describe.concurrent('no saga is held back', () => {
  test('by refusals, however many and for however long', async (context) => {
    const queue = await startQueue(context);
    queue.faults['do b'] = refuse;
    const began = Date.now();
    const runOne = async () => expect(story(await queue.run())).toBe('✓ a, ✗ b, ↩ a');
    await until(() => several(3, runOne).then(() => Date.now() - began > 2 * FAILING_AFTER_MS));
    delete queue.faults['do b'];
    const saga = await queue.start();
    expect((await saga.end()).status).toBe('confirmed');
    expect((await waitOf(saga)).wasHeldBack).toBe(false);
  });

  test("by a step's undo that is down", async (context) => {
    const queue = await startQueue(context);
    Object.assign(queue.faults, { 'do c': refuse, 'undo b': down });
    const undone = await several(4, () => queue.start());
    await until(() => undone.every((saga) => saga.calls('undo b').length > 5));
    delete queue.faults['do c'];
    const saga = await queue.start();
    expect((await saga.end()).status).toBe('confirmed');
    expect((await waitOf(saga)).wasHeldBack).toBe(false);
  });
});

describe.concurrent.each(['fails', 'hangs'])('an undo that %s', (how) => {
  async function startUndoing(context, undoOrder) {
    const queue = await startQueue(context, { undoOrder, timeoutMs: 1000 });
    const back = gate();
    context.onTestFinished(back.open);
    const fault = how === 'fails' ? down : (run) => back.opened.then(run);
    Object.assign(queue.faults, { 'do c': refuse, 'undo b': fault });
    return { saga: await queue.start(), heal: () => (delete queue.faults['undo b'], back.open()) };
  }

  test('gives way to the next, long before a person is called', async (context) => {
    const { saga, heal } = await startUndoing(context, 'reverse');
    await until(async () => (await saga.books('a'))[0] === 'do undo');
    expect(await saga.books('b')).toEqual(['do']);
    expect((await saga.sagas.state(saga.id)).status).toBe('compensating');
    heal();
    expect((await saga.end()).status).toBe('cancelled');
    expect(await saga.books('a', 'b')).toEqual(['do undo', 'do undo']);
  });

  test('holds the next up if the order is strict', async (context) => {
    const { saga, heal } = await startUndoing(context, 'strict');
    const row = async () => (await saga.sagas.list({ idPrefix: saga.id })).sagas[0];
    expect((await until(row, (row) => row?.failing)).failing).toEqual({ step: 'b', action: 'undo' });
    const tries = saga.calls('undo b').length;
    await until(() => saga.calls('undo b').length > tries);
    expect(saga.calls('undo a')).toEqual([]);
    heal();
    expect((await saga.end()).status).toBe('cancelled');
    expect(await saga.books('a', 'b')).toEqual(['do undo', 'do undo']);
  });
});

test.concurrent(
  "a worker deletes the schedule that was its queue's watchdog, and no other",
  async (context) => {
    const [own, other] = await several(2, async () => {
      const taskQueue = randomUUID();
      const schedule = await lab.client.schedule.create({
        scheduleId: `saga-watchdog-${taskQueue}`,
        spec: { intervals: [{ every: '1h' }] },
        action: { type: 'startWorkflow', workflowType: 'sagaWatchdog', taskQueue },
      });
      const exists = () =>
        schedule.describe().then(Boolean, (error) => !(error instanceof ScheduleNotFoundError));
      return { taskQueue, exists };
    });
    context.onTestFinished(await lab.startWorker(bundle, own.taskQueue));
    await until(async () => !(await own.exists()));
    expect(await other.exists()).toBe(true);
  },
);

async function waitOf({ handle }) {
  const { events } = await handle.fetchHistory();
  const wait = events.find(
    (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'sagaAwaitRecovery',
  );
  const endsIt = (event) => event.activityTaskCompletedEventAttributes?.scheduledEventId.equals(wait.eventId);
  return { wasHeldBack: !!wait, wasLetGo: !!wait && events.some(endsIt) };
}
