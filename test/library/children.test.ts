import { keyOf } from '../../src/saga/client/index.js';
import { afterAll, describe, expect, test } from 'vitest';
import { modes, story } from '../support/shop.js';
import { until } from '../support/until.js';
import { bundleOf, down, refuse, startLab } from './lab.js';

const lab = await startLab();
const stopWorker = await lab.startWorker(await bundleOf('steps.ts'));
afterAll(() => stopWorker().then(lab.stop));

const act = (act) => act();

describe.concurrent.each(modes)('a child saga, in %s mode', (mode) => {
  function family(type = 'child', policy = {}) {
    const parent = lab.saga('parent', { mode, ...policy });
    const child = lab.saga(type, {}, { id: keyOf(parent.id, 'kid') });
    const books = async () => [...(await parent.books('a', 'b')), ...(await child.books('a', 'b', 'last'))];
    return { parent, child, books };
  }

  /** The child has done its steps, and the parent waits in its last. */
  async function prepared() {
    const { parent, ...rest } = family();
    const b = parent.pause('do b');
    await parent.start().then(() => b.reached);
    return { parent, ...rest, release: b.release };
  }

  test('gives its value to its parent, and commits only with it', async () => {
    const { parent, child, books, release } = await prepared();
    expect(await child.waits()).toMatchObject({ committed: false, waiting: [{ step: '(parent)' }] });
    await expect(child.sagas.cancel(child.id)).rejects.toThrow('Cancel the parent');
    const byHand = { step: '(parent)', outcome: 'refused', by: 'clerk', note: 'no' };
    await expect(child.sagas.resolve(child.id, byHand)).rejects.toThrow('Act on the parent');
    await child.handle.cancel();
    release();
    expect([(await parent.end()).status, (await child.end()).status]).toEqual(['confirmed', 'confirmed']);
    expect([parent.calls('do b')[0].input, await books()]).toEqual([{ got: 7 }, Array(5).fill('do')]);
    expect((await child.handle.describe()).parentExecution.workflowId).toBe(parent.id);
  });

  test("is undone in its place in its parent's order", async () => {
    const { parent, child, books } = family();
    const order = [];
    for (const [run, name] of [
      [parent, 'parent'],
      [child, 'child'],
    ])
      for (const step of ['a', 'b'])
        run.on(`undo ${step}`, (act) => act().finally(() => order.push(`${name} ${step}`)));
    await parent.on('do b', (act) => act().then(down)).run();
    expect(order).toEqual(['parent b', 'child b', 'child a', 'parent a']);
    expect(await books()).toEqual([...Array(4).fill('do undo'), '']);
    expect((await child.sagas.state(child.id)).reason.code).toBe('parent_undone');
  });

  test.each([
    [false, 'cancelled', ['do undo', '', 'do undo', '', '']],
    [true, 'confirmed', ['do', 'do', 'do undo', '', '']],
  ])('that is cancelled is a refusal (caught: %s)', async (catches, status, expected) => {
    const { parent, child, books } = family();
    child.on('do b', refuse);
    const state = await parent.run({ catches });
    expect([state.status, state.log[1].error, await books()]).toEqual([
      status,
      { code: 'no', detail: 'b: not today' },
      expected,
    ]);
  });

  test('whose undo is stuck calls a person, and keeps its parent open but not its other undos', async () => {
    const { parent, child } = family();
    child.on('undo b', down);
    await parent.on('do b', refuse).start();
    const state = await parent.until((state) => story(state).endsWith('↩ a'));
    expect(state).toMatchObject({
      finished: false,
      waiting: [{ detail: `the saga ${child.id}, which needs attention` }],
    });
    await until(() => child.alerts().length > 0);
    await child.on('undo b', act).sagas.retry(child.id);
    expect([(await parent.end()).status, await child.books('a', 'b')]).toEqual([
      'cancelled',
      ['do undo', 'do undo'],
    ]);
  });

  test('that is terminated while its parent commits goes on to commit', async () => {
    const { parent, child, books, release } = await prepared();
    await child.handle.terminate().then(release);
    await parent.end();
    await child.sagas.retry(child.id);
    expect([(await child.end()).status, await books()]).toEqual(['confirmed', Array(5).fill('do')]);
  });

  test('that is terminated with its parent is undone by one retry', async () => {
    const { parent, child, books, release } = await prepared();
    await Promise.all([parent.handle.terminate(), child.handle.terminate()]).then(release);
    await parent.sagas.retry(parent.id);
    await parent.end();
    expect(await books()).toEqual([...Array(4).fill('do undo'), '']);
  });

  test('is held and retried with its parent', async () => {
    const { parent, child, books } = family();
    child.on('undo b', down);
    await parent.on('do b', refuse).start();
    await until(() => child.calls('undo b').length > 0);
    await parent.sagas.hold(parent.id);
    expect([(await parent.sagas.state(parent.id)).held, (await child.sagas.state(child.id)).held]).toEqual([
      true,
      true,
    ]);
    await child.sagas.retry(child.id);
    expect(await parent.sagas.state(parent.id)).toMatchObject({ held: undefined, holding: true });
    await child.sagas.hold(child.id, { by: 'supervisor' });
    child.on('undo b', act);
    await parent.sagas.retry(parent.id);
    expect((await child.sagas.state(child.id)).held).toBe(true);
    child.on('undo b', down);
    await child.sagas.retry(child.id);
    await parent.sagas.hold(parent.id, { by: 'clerk' });
    child.on('undo b', act);
    await parent.sagas.retry(parent.id);
    await parent.end();
    expect(await books()).toEqual(['do undo', '', 'do undo', 'do undo', '']);
  });

  test.each([
    ['зак:аз/%?', 3, undefined],
    ['注', 112, 'id_too_long'],
  ])('of the saga %s, %i times over, ends with the reason %s', async (part, times, code) => {
    const state = await lab.saga('parent', { mode }, { id: mode + part.repeat(times) }).run();
    expect([state.committed, state.reason?.code]).toEqual([!code, code]);
  });

  test('may have a child of its own', async () => {
    const { parent, child } = family('parent');
    const grandchild = lab.saga('child', {}, { id: keyOf(child.id, 'kid') });
    await parent.on('do b', refuse).run({ type: 'parent', input: {} });
    expect([await child.books('a', 'b'), await grandchild.books('a', 'b')].flat()).toEqual(
      Array(4).fill('do undo'),
    );
  });

  test('cannot call a pivot', async () => {
    const { parent, child } = family('withPivot');
    expect((await parent.run({ type: 'withPivot' })).reason.code).toBe('pivot_in_child');
    expect(await child.books('a', 'pivot')).toEqual(['do undo', '']);
  });

  test('that is no saga calls a person', async () => {
    const { parent } = family();
    await parent.start({ type: 'noSaga' });
    expect((await parent.stuck()).open[0].lastError).toMatch(/^not_a_saga/);
  });

  test('is the only way to nest: a runSaga inside a flow undoes the saga, and says so', async () => {
    const run = lab.saga('nested', { mode });
    expect((await run.run()).reason).toMatchObject({
      code: 'nested_saga',
      detail: expect.stringContaining('step.child'),
    });
    expect(await run.books('a', 'b')).toEqual(['do undo', '']);
  });
});
