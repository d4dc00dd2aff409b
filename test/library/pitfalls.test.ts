import { afterAll, describe, expect, test } from 'vitest';
import { NeedsPerson } from '../../src/saga/worker/index.js';
import { modes, reset, story } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { bundleOf, down, refuse, startLab } from './lab.js';

const [lab, bundle] = await Promise.all([startLab(), bundleOf('pitfalls.ts')]);
const shipped = [];
const stopWorker = await lab.startWorker(bundle, 'lab', { ship: async (id) => void shipped.push(id) });
afterAll(() => stopWorker().then(lab.stop));

const clerk = { by: 'clerk', note: 'asked the bank' };
const askForPerson = () => Promise.reject(new NeedsPerson('unclear'));
const outcomeOf = (step) => (state) => state.log.find((entry) => entry.step === step)?.outcome;

/** Waits until nothing is scheduled and no timer but the deadline's is set, so that no call can follow. */
async function atRest(run) {
  await run.stuck();
  await until(
    async () => {
      const { raw } = await run.handle.describe();
      const { events } = await run.handle.fetchHistory();
      const count = (kind) => events.filter((event) => event[`timer${kind}EventAttributes`]).length;
      const isIdle = raw.pendingActivities.length === 0 && !raw.pendingWorkflowTask;
      return (
        isIdle &&
        raw.workflowExecutionInfo.status === 1 &&
        count('Started') - count('Fired') - count('Canceled') <= 1
      );
    },
    undefined,
    15_000,
  );
}

describe.concurrent.each(modes)('in %s mode', (mode) => {
  const saga = (type, policy = {}) => lab.saga(type, { mode, ...policy });

  test.each([
    'raceThenEnd',
    'raceThenStep',
    'raceThenWait',
    'raceBesideStep',
    'raceThenContinue',
    'raceWithCatch',
    'raceWithHelper',
  ])('a refusal that lost a race undoes the saga: %s', async (type) => {
    const [late, afterRefusal] = [gate(), gate()];
    const run = saga(type).on('do once', () => late.opened.then(refuse));
    run.on('do b', (act) => afterRefusal.opened.then(act));
    await run.start();
    await run.until(outcomeOf('once'));
    await run.handle.signal('timeout');
    await until(async () => !(await run.handle.describe()).raw.pendingWorkflowTask);
    late.open();
    await run.until((state) => outcomeOf('once')(state) === 'refused');
    afterRefusal.open();
    if (type === 'raceThenWait') await run.handle.signal('go on');
    expect(await run.end()).toMatchObject({ status: 'cancelled', reason: { step: 'once', code: 'no' } });
  });

  test.each(['bareCatch', 'checksThenWaits', 'optional', 'bestEffort'])(
    'a refusal that the flow dealt with does not: %s',
    async (type) => expect((await saga(type).on('do a', refuse).run()).status).toBe('confirmed'),
  );

  test('what follows an awaited commit runs only once the saga has committed', async () => {
    const [kept, undone] = [saga('awaitsCommit'), saga('awaitsCommit').on('do once', refuse)];
    await Promise.all([kept.run(kept.id), undone.run(undone.id)]);
    expect([kept.id, undone.id].filter((id) => shipped.includes(id))).toEqual([kept.id]);
  });

  test.each([
    ['a pivot', ['a', 'wire'], 'do wire', 1],
    ['a step after the commit', ['a', 'letter'], 'do letter', 2],
    ['an undo', ['once', 'b'], 'undo once', 1],
  ])('%s makes the tries declared on it, and more only at a retry', async (_, steps, call, tries) => {
    const run = saga('inOrder').on(call, down).on('do b', refuse);
    await run.start(steps);
    await atRest(run);
    expect(run.calls(call)).toHaveLength(tries);
    await run.sagas.retry(run.id);
    await run.until(({ log }) =>
      log.some(({ attempts, outcome }) => attempts === 2 * tries && outcome === 'unknown'),
    );
    await atRest(run);
    expect(run.calls(call)).toHaveLength(2 * tries);
  });

  test('a slow step with one try is called once', async () => {
    const run = saga('inOrder');
    const { release } = run.pause('do once');
    await run.start(['once']);
    await run.until(outcomeOf('once'));
    release();
    await run.end();
    expect(run.calls('do once')).toHaveLength(1);
  });

  test.each([
    ['a takeover', (run) => run.handle.terminate().then(() => run.sagas.retry(run.id))],
    ['a reset', (run) => reset(lab.client, run.id)],
  ])('%s does not repeat a pivot whose one try was under way', async (_, disturb) => {
    const run = saga('inOrder');
    const { reached, release } = run.pause('do wire');
    await run.start(['wire']);
    await reached;
    await disturb(run);
    await run.until(({ open }) => open[0]?.step === 'wire');
    release();
    await run.sagas.resolve(run.id, { step: 'wire', outcome: 'done', ...clerk });
    expect((await run.end()).status).toBe('confirmed');
    expect(run.calls('do wire')).toHaveLength(1);
  });

  test('a takeover for a cancel does not repeat a step that asked for a person', async () => {
    const run = saga('inOrder').on('do b', askForPerson);
    await run.start(['once', 'b']);
    await run.stuck();
    await run.handle.terminate();
    expect(await run.sagas.cancel(run.id)).toBe('undoing');
    await run.sagas.hold(run.id);
    await run.sagas.resolve(run.id, { step: 'b', outcome: 'refused', ...clerk });
    expect((await run.end()).status).toBe('cancelled');
    expect(run.calls('do b')).toHaveLength(1);
  });

  test.each([
    ['cancelled', refuse],
    ['confirmed', (act) => act()],
  ])('a workflow that throws after its saga was %s leaves it so', async (status, answer) => {
    const run = saga('throwsAfterwards').on('do a', answer);
    await run.start();
    await expect(run.handle.result()).rejects.toThrow();
    expect(await run.sagas.state(run.id)).toMatchObject({ status, finished: true, open: [] });
    await until(
      async () => (await run.sagas.list({ status })).sagas.some(({ id }) => id === run.id),
      undefined,
      15_000,
    );
  });
});

describe.concurrent('size', () => {
  const cjk = (length) => '漢'.repeat(length);

  test('a result is measured in bytes', async () => {
    const run = lab.saga('inOrder').on('do a', async () => cjk(100_000));
    expect((await run.run(['a'])).reason.detail).toContain('256 kB');
  });

  test('a saga with more results than fit in one payload is taken over and undone', async () => {
    const items = Array.from({ length: 12 }, (_, n) => `${n}`);
    const together = gate();
    const run = lab.saga('loop').on('undo a', down);
    run.on('do a', async (act) => {
      if (run.calls('do a').length === items.length) together.open();
      return together.opened.then(act).then(() => cjk(80_000));
    });
    const last = run.pause('do b');
    await run.start(items);
    await last.reached;
    await run.handle.terminate();
    last.release();
    await until(async () => (await run.handle.describe()).status.name === 'RUNNING', undefined, 15_000);
    run.on('undo a', (act) => act());
    await run.sagas.retry(run.id);

    expect((await run.handle.result()).status).toBe('cancelled');
    expect(await run.books(...items.map((item) => `a:${item}`))).toEqual(items.map(() => 'do undo'));
    expect(run.calls('undo a').at(-1).result).toBe(cjk(80_000));
    expect((await run.sagas.wait(run.id)).log[0].result).toBe(cjk(80_000));
  });
});

describe.concurrent('a takeover', () => {
  test('that cannot read the earlier run calls a person, and goes on once it can', async () => {
    const run = lab.saga('inOrder', {}, { taskQueue: 'blind' }).on('do b', askForPerson);
    const stopBlind = await lab.startWorker(bundle, 'blind', { sagaRecall: down });
    await run.start(['a', 'b']);
    await until(() => run.alerts().length === 1);
    await run.handle.terminate();
    await run.sagas.retry(run.id);
    await until(
      () => run.alerts().some(({ open }) => open.at(-1).lastError === 'takeover_failed: down'),
      undefined,
      15_000,
    );
    expect((await run.stuck()).open.at(-1)).toMatchObject({
      step: 'workflow',
      lastError: 'takeover_failed: down',
    });
    await stopBlind();

    const stop = await lab.startWorker(bundle, 'blind');
    await run.sagas.hold(run.id);
    await run.sagas.resolve(run.id, { step: 'b', outcome: 'refused', ...clerk });
    expect(story(await run.end())).toBe('✓ a, ✗ b, ↩ a');
    await stop();
  });

  test.each(['say "hi"', 'back\\slash', "the Smiths'", '"first'])(
    'finds the earlier run of the id %s',
    async (id) => {
      const run = lab.saga('inOrder', {}, { id });
      await run.run(['a']);
      await until(async () =>
        (await run.sagas.list({ status: 'confirmed', limit: 200 })).sagas.some((saga) => saga.id === id),
      );
      await lab.client.workflow.execute('inOrder', { workflowId: id, taskQueue: 'lab', args: [['b']] });
      expect(await run.books('a', 'b')).toEqual(['do', '']);
      await until(
        async () =>
          (await run.sagas.list({ limit: 200 })).sagas.filter((saga) => saga.id === id).length === 1,
      );
    },
  );

  test('by a workflow of another type still undoes the first steps', async () => {
    const run = lab.saga('changesType').on('do b', refuse);
    await run.start();
    expect(story(await run.handle.result())).toBe('✓ a, ✗ b, ↩ a');
  });

  test('is not made of a workflow of another type', async () => {
    const { id, sagas, handle, start } = lab.saga('inOrder');
    await lab.client.workflow.execute('plainFailure', { workflowId: id, taskQueue: 'lab' }).catch(() => {});
    const { runId } = await handle.describe();
    for (const action of ['retry', 'cancel', 'hold', 'state', 'wait'])
      await expect(sagas[action](id)).rejects.toMatchObject({ name: 'SagaNotFound' });
    await expect(start()).rejects.toMatchObject({ kind: 'conflict' });
    expect((await handle.describe()).runId).toBe(runId);
  });
});

describe.concurrent('declarations', () => {
  test('Infinity means no limit', async () => {
    const runs = [lab.saga('endless').run(), lab.saga('inOrder', { deadlineMs: Infinity }).run(['a'])];
    expect((await Promise.all(runs)).map(({ status }) => status)).toEqual(['confirmed', 'confirmed']);
  });

  test.each([{ deadlineMs: NaN }, { timeoutMs: '10s' }, { stepAttempts: 0 }, { mode: 'fast' }])(
    'a client refuses the policy %o',
    (policy) =>
      expect(() => lab.saga('inOrder', policy)).toThrow(`policy: ${Object.keys(policy)[0]} must be`),
  );

  test.each([
    [{ name: 'commit' }, 'A step cannot be named commit'],
    [{ name: 'pay', options: { stepAttempts: 1.5 } }, 'The step pay: stepAttempts must be a whole number'],
  ])('the step %o fails its saga at once', async (declaration, message) => {
    const run = lab.saga('declared');
    await run.start(declaration);
    await expect(run.handle.result()).rejects.toMatchObject({
      cause: { message: expect.stringContaining(message) },
    });
  });

  test('a saga that could raise no alert fails before its first step', async () => {
    const stop = await lab.startWorker(await bundleOf('no-alerts.ts'), 'silent');
    const run = lab.saga('inOrder', {}, { taskQueue: 'silent' });
    await run.start(['a']);
    const failure = await run.handle.result().catch((error) => error.cause);
    await stop();
    expect(failure.message).toContain('export { sagaEvent, sagaWatchdog }');
    expect(run.calls('do a')).toEqual([]);
  });
});
