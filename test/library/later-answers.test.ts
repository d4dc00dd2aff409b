import { ApplicationFailure, CompleteAsyncError, Context } from '@temporalio/activity';
import { Pending } from '../../src/saga/worker/index.js';
import { afterAll, describe, expect, test } from 'vitest';
import { modes, reset, story } from '../support/shop.js';
import { until } from '../support/until.js';
import { bundleOf, down, refuse, startLab } from './lab.js';
import { checkedSteps } from './sagas/steps.js';

const [lab, bundle] = await Promise.all([startLab(), bundleOf('steps.ts')]);
const stopWorker = await lab.startWorker(bundle);
afterAll(() => stopWorker().then(lab.stop));

const HOUR = 3_600_000;
const act = (act) => act();
const pending =
  (options = {}) =>
  (act) =>
    act().then(() => Promise.reject(new Pending({ checkAgainMs: HOUR, ...options })));
/** Answers each call by the next rule, and all further ones by the last. */
const inTurn =
  (...rules) =>
  (act) =>
    (rules.length > 1 ? rules.shift() : rules[0])(act);
const downBriefly = () => Promise.reject(ApplicationFailure.create({ message: 'down', nextRetryDelay: 1 }));
const isListed = (run, filter) =>
  until(async () => (await run.sagas.list({ ...filter, limit: 200 })).sagas.find(({ id }) => id === run.id));

describe.concurrent.each(modes)('a pending step, in %s mode', (mode) => {
  const saga = (policy = {}, type = 'declared') => lab.saga(type, { mode, ...policy });

  test('uses up no tries, and its checks write no history', async () => {
    const run = saga().on('do b', pending({ checkAgainMs: 5, detail: 'the bank', result: { id: 7 } }));
    await run.start({ stepAttempts: 1 });
    await until(() => run.calls('do b').length > 2);
    const [before, calls] = [await run.eventCount(), run.calls('do b').length];
    await until(() => run.calls('do b').length > calls + 10);
    expect(await run.eventCount()).toBe(before);
    expect(await run.sagas.state(run.id)).toMatchObject({
      status: 'pending',
      waiting: [{ step: 'b', action: 'do', kind: 'pending', detail: 'the bank', result: { id: 7 } }],
      log: [{}, { outcome: 'running', attempts: 1 }],
    });
    expect(run.calls('do b').at(-1).pending.result).toEqual({ id: 7 });
    await isListed(run, { waiting: true });

    const state = await run.on('do b', act).end();
    expect(state).toMatchObject({ status: 'confirmed', waiting: [], log: [{}, { attempts: 1 }, {}] });
    expect(await run.handle.result()).toEqual({ ...state, value: state.log[1].result });
    expect([await run.books('a', 'b', 'c'), run.alerts()]).toEqual([['do', 'do', 'do'], []]);
  });

  test('is asked again at once on a delivery, also one that overtakes its answer', async () => {
    const run = saga();
    const deliver = () => run.sagas.deliver(run.id, { step: 'b' });
    const overtaken = (act) => deliver().then(() => pending()(act));
    await run.on('do b', inTurn(overtaken, pending())).start();
    await until(() => run.calls('do b').length > 1).then(run.waits);
    run.on('do b', act);
    await deliver();
    expect(story(await run.end())).toBe('✓ a, ✓ b, ✓ c');
  });

  test.each([
    ['a cancel', {}, (run) => run.sagas.cancel(run.id)],
    ['the deadline', { deadlineMs: 4000 }, () => {}],
    ['a terminate and a retry', {}, (run) => run.handle.terminate().then(() => run.sagas.retry(run.id))],
  ])('is undone at once, with its latest result, after %s', async (_, policy, stop) => {
    const run = saga(policy).on('do b', inTurn(pending({ checkAgainMs: 5 }), pending({ result: { id: 7 } })));
    await run.start();
    await run.until(({ waiting }) => waiting[0]?.result);
    await stop(run);
    expect(story(await run.end())).toMatch(/^✓ a, \? b, (↩ c, )?↩ b, ↩ a$/);
    expect(run.calls('undo b')).toMatchObject([{ outcome: 'unknown', input: { n: 1 }, result: { id: 7 } }]);
    expect(await run.books('a', 'b')).toEqual(['do undo', 'do undo']);
  });

  test('goes on after a reset', async () => {
    const run = saga().on('do b', inTurn(pending(), act));
    await run.start().then(run.waits);
    await reset(lab.client, run.id);
    expect([story(await run.end()), await run.books('a', 'b')]).toEqual(['✓ a, ✓ b, ✓ c', ['do', 'do']]);
  });

  test.each([
    ['is refused', refuse, {}, '✓ a, ✗ b, ↩ a'],
    ['keeps failing', down, {}, '✓ a, ? b, ↩ b, ↩ a'],
    ['outlasts its declared limit', pending(), { pendingLimitMs: 300 }, '✓ a, ? b, ↩ b, ↩ a'],
  ])('that later %s undoes the saga', async (_, later, options, expected) => {
    const run = saga().on('do b', inTurn(pending({ checkAgainMs: 5 }), later));
    expect(story(await run.run(options)).replace('↩ c, ', '')).toBe(expected);
  });

  test('with ever new results and failures still stops writing history', async () => {
    let n = 0;
    const run = saga().on('do b', (act) =>
      ++n % 3 ? pending({ checkAgainMs: 1, result: n })(act) : downBriefly(),
    );
    await run.start();
    await until(() => n > 45);
    const before = await run.eventCount();
    await until(() => n > 50);
    expect(await run.eventCount()).toBe(before);
    expect((await run.on('do b', act).end()).status).toBe('confirmed');
  });

  test('that is a pivot keeps a cancel waiting', async () => {
    const run = saga({}, 'withPivot').on('do pivot', inTurn(pending(), act));
    await run.start().then(run.waits);
    await run.handle.cancel();
    await run.sagas.deliver(run.id, { step: 'pivot' });
    expect([(await run.end()).status, await run.books('a')]).toEqual(['confirmed', ['do']]);
  });

  test('that is an undo holds up no other, and calls nobody', async () => {
    const run = saga().on('do c', refuse).on('undo b', pending());
    await run.start();
    const state = await run.until((state) => story(state).endsWith('↩ a'));
    expect(state).toMatchObject({
      status: 'compensating',
      open: [],
      waiting: [{ step: 'b', action: 'undo' }],
    });
    expect(await isListed(run, { waiting: true })).toMatchObject({ reason: 'c: no', waiting: true });
    await run.on('undo b', act).sagas.deliver(run.id, { step: 'b' });
    expect([(await run.end()).status, run.alerts()]).toEqual(['cancelled', []]);
  });

  test('that is an undo calls a person after its limit, and can be held and resolved', async () => {
    const run = saga({ pendingLimitMs: 300 })
      .on('do c', refuse)
      .on('undo b', pending({ detail: 'the bank' }));
    await run.start();
    expect((await run.stuck()).open[0].lastError).toMatch(/^still_pending: .* for the bank$/);
    await until(() => run.alerts().length === 1);
    await run.sagas.hold(run.id);
    expect(await run.sagas.state(run.id)).toMatchObject({ held: true, waiting: [] });
    await run.sagas.resolve(run.id, { step: 'b', by: 'clerk', note: 'paid back' });
    expect((await run.end()).status).toBe('cancelled');
  });

  test.each([
    ['is pending', pending(), 'waits'],
    ['is stuck', down, 'stuck'],
  ])('in strict order, an undo that %s holds up the next', async (_, rule, state) => {
    const run = saga({ undoOrder: 'strict' }).on('do c', refuse).on('undo b', rule);
    await run.start().then(run[state]);
    const calls = run.calls('undo b').length;
    await run.sagas.retry(run.id);
    await until(() => run.calls('undo b').length > calls);
    expect(run.calls('undo a')).toEqual([]);
    await run.on('undo b', act).sagas.retry(run.id);
    expect(story(await run.end())).toBe('✓ a, ✓ b, ✗ c, ↩ b, ↩ a');
  });
});

describe.concurrent.each(modes)("Temporal's async completion, in %s mode", (mode) => {
  async function handedOff() {
    let token;
    const run = lab.saga('declared', { mode }).on('do b', async (act) => {
      await act();
      token = Context.current().info.taskToken;
      throw new CompleteAsyncError();
    });
    await run.start({ timeoutMs: HOUR, refusedBy: ['Quota'] });
    expect((await run.waits()).waiting).toMatchObject([{ step: 'b', kind: 'completion' }]);
    return { run, token };
  }

  test('gives the step its result, and starts the job once', async () => {
    const { run, token } = await handedOff();
    await lab.client.activity.complete(token, { id: 9 });
    expect((await run.end()).log[1]).toMatchObject({ outcome: 'done', result: { id: 9 } });
    expect([(await run.handle.result()).value, run.calls('do b').length]).toEqual([{ id: 9 }, 1]);
  });

  test('of an undo can be held and resolved, and is left alone by a retry', async () => {
    const run = lab.saga('declared', { mode }).on('do c', refuse);
    await run.on('undo b', () => Promise.reject(new CompleteAsyncError())).start({ timeoutMs: HOUR });
    await run.until((state) => story(state).endsWith('↩ a'));
    await run.sagas.retry(run.id);
    await run.sagas.hold(run.id);
    await run.sagas.resolve(run.id, { step: 'b', by: 'clerk', note: 'by hand' });
    expect([(await run.end()).status, run.calls('undo b').length]).toEqual(['cancelled', 1]);
  });

  test('refuses the step by a failure of a declared type', async () => {
    const { run, token } = await handedOff();
    await lab.client.activity.fail(token, ApplicationFailure.retryable('full', 'Quota'));
    expect([(await run.end()).reason.code, run.calls('do b').length]).toEqual(['Quota', 1]);
  });

  test('is not waited for by a cancel', async () => {
    const { run } = await handedOff();
    await run.sagas.cancel(run.id);
    expect(await run.end()).toMatchObject({ status: 'cancelled', waiting: [] });
    expect(await run.books('a', 'b')).toEqual(['do undo', 'do undo']);
  });
});

describe.concurrent.each(modes)('an event, in %s mode', (mode) => {
  const saga = (policy = {}, options = {}) => {
    const run = lab.saga('withEvent', { mode, ...policy }, options);
    return Object.assign(run, {
      deliver: (result, step = 'paid') => run.sagas.deliver(run.id, { step, result }),
      got: () => run.calls('do b').map(({ input }) => input),
    });
  };

  test('that comes twice, and late, counts once', async () => {
    const run = saga();
    await run.start();
    expect((await run.waits()).waiting).toMatchObject([{ step: 'paid', kind: 'event' }]);
    const b = run.pause('do b');
    await run.deliver('first');
    await run.deliver('second');
    await b.reached.then(() => run.deliver('third')).then(b.release);
    const state = await run.end();
    await run.deliver('fourth');
    expect([run.got(), state.log[1].result, await run.sagas.state(run.id)]).toEqual([
      ['first'],
      'first',
      state,
    ]);
  });

  test.each([
    ['', {}, () => {}],
    [', across continue-as-new', { continues: true }, () => {}],
    [', across a reset', {}, (run) => reset(lab.client, run.id)],
  ])('that comes early is kept%s', async (_, input, disturb) => {
    const run = saga();
    const a = run.pause('do a');
    await run.start(input);
    await run.until(({ log }) => log.length > 0);
    await run.deliver('first');
    await run.deliver('second');
    await disturb(run);
    a.release();
    expect([(await run.end()).status, run.got()]).toEqual(['confirmed', ['first']]);
  });

  test.each([0, 1, 2, 3])('that races a cancel takes effect at most once (%i)', async (order) => {
    const run = saga();
    await run.start().then(run.waits);
    const moves = [() => run.deliver(1), () => run.deliver(2), () => run.deliver(3)];
    moves.splice(order, 0, () => run.handle.cancel().catch(() => {}));
    await Promise.all(moves.map((move) => move()));
    const { committed } = await run.end();
    const [a, b] = await run.books('a', 'b');
    expect(run.got().length).toBeLessThanOrEqual(1);
    expect([a, b]).toEqual(committed ? ['do', 'do'] : ['do undo', run.got().length ? 'do undo' : '']);
  });

  test('that does not come in time is a refusal', async () => {
    const run = saga();
    expect((await run.run({ timeLimitMs: 100 })).reason).toMatchObject({
      step: 'paid',
      code: 'event_timeout',
    });
    await run.deliver('late');
    expect([run.got(), await run.books('a')]).toEqual([[], ['do undo']]);
  });

  test('can be given by an operator, whom the log names', async () => {
    const run = saga();
    await run.start().then(run.waits);
    await run.sagas.resolve(run.id, { step: 'paid', outcome: 'done', result: 5, by: 'clerk', note: 'seen' });
    expect([(await run.end()).log[1].interventions[0].by, run.got()]).toEqual(['clerk', [5]]);
  });

  test('for a wrong step, or too large, is turned down, and a malformed signal harms nothing', async () => {
    const run = saga();
    await run.start().then(run.waits);
    await expect(run.deliver(1, 'payed')).rejects.toThrow('There is no step payed. The steps are a, paid');
    await expect(run.deliver(1, 'ok')).rejects.toThrow('is an approval');
    await expect(run.deliver('x'.repeat(300_000))).rejects.toThrow('at most 256 kB');
    for (const payload of [null, 5, { step: 5 }]) await run.handle.signal('sagaDeliver', payload);
    await run.handle.signal('sagaDeliver', { step: 'paid', result: 'by hand' });
    expect([(await run.end()).status, run.got()]).toEqual(['confirmed', ['by hand']]);
  });

  test('for a stopped saga that will go on is turned down, so that it is sent again', async () => {
    const run = saga();
    await run.start({ commits: true }).then(run.waits);
    await run.handle.terminate();
    await expect(run.deliver('lost')).rejects.toThrow('Deliver this again');
    await run.sagas.retry(run.id);
    await run.deliver('again');
    expect([(await run.end()).status, run.got()]).toEqual(['confirmed', ['again']]);
  });

  test('that does not fit its schema is turned down, or else undoes the saga', async () => {
    const [knowing, other] = [{ steps: checkedSteps }, {}].map((options) =>
      lab.saga('withSchema', { mode }, options),
    );
    await Promise.all([knowing.start(), other.start()]);
    await expect(knowing.sagas.deliver(knowing.id, { step: 'paid' })).rejects.toThrow(/^result: .*cents/);
    await knowing.sagas.deliver(knowing.id, { step: 'paid', result: { cents: 5 } });
    await other.sagas.deliver(other.id, { step: 'paid' });
    expect([(await knowing.handle.result()).value, (await other.end()).reason.code]).toEqual([
      '5',
      'invalid_event',
    ]);
  });

  test('is kept while no worker runs', async () => {
    const run = saga({}, { taskQueue: `later-${mode}` });
    await run.start();
    await run.deliver('kept');
    const stop = await lab.startWorker(bundle, `later-${mode}`);
    await run.end().finally(stop);
    expect(run.got()).toEqual(['kept']);
  });
});
