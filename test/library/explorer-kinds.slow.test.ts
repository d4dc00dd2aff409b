import { afterAll, describe, expect, test } from 'vitest';
import { exploreFaults, overTheWire, runSagaOnce, runSchedule } from '../../src/saga/testing/index.js';
import { Pending, Refusal } from '../../src/saga/worker/index.js';
import { modes, story } from '../support/shop.js';
import { bundleOf, startLab } from './lab.js';
import { eventSteps, parentSteps } from './sagas/steps.js';

const [lab, workflowBundle] = await Promise.all([startLab(), bundleOf('steps.ts')]);
afterAll(lab.stop);

const common = { address: lab.address, workflowBundle, activities: lab.activities, inputs: [() => []] };
const books = (id, ...steps) => lab.saga('any', {}, { id }).books(...steps);
const undone = expect.stringMatching(/^(do undo)?$/);

describe.each(modes)('in %s mode', (mode) => {
  test(
    'a parent and its child end the same way under every fault, on either side',
    { timeout: 240_000 },
    async () => {
      const endings = new Set();
      const { runs } = await exploreFaults({
        ...common,
        workflowType: 'parent',
        steps: parentSteps,
        policy: { mode },
        async check({ id, state, children: { kid } }) {
          const [own, childs] = [await books(id, 'a', 'b'), await books(`${id}:kid`, 'a', 'b', 'last')];
          endings.add(`${state.status} ${childs}`);
          expect([state.finished, kid?.state.status ?? 'cancelled']).toEqual([true, state.status]);
          expect([...own, ...childs]).toEqual(
            state.committed ? Array(5).fill('do') : [...Array(4).fill(undone), ''],
          );
        },
      });
      // One run without a fault. Four steps, their undos and a final step; the child, its undo and its pivot.
      expect(runs).toBe(1 + 4 * 12 + 5 * 10 + 10 + 9 + 9);
      expect([...endings]).toEqual(
        expect.arrayContaining(['confirmed do,do,do', 'cancelled do undo,do undo,', 'cancelled ,,']),
      );
    },
  );

  test('a test answers events, and finishes what is pending', async () => {
    const [finished, inputs] = [new Set(), new Set()];
    const act = async (input, call) => {
      const result = await lab.activities.act(input, call);
      if (call.step === 'a') return result;
      inputs.add(input);
      if (!finished.has(call.sagaId)) throw new Pending({ checkAgainMs: 3_600_000 });
    };
    const { runs } = await exploreFaults({
      ...common,
      workflowType: 'withEvent',
      steps: eventSteps,
      policy: { mode },
      activities: { ...lab.activities, act },
      events: { paid: () => 'by card' },
      onWaiting: ({ id }) => finished.add(id),
      check: async ({ id, state }) =>
        expect(await books(id, 'a', 'b')).toEqual(state.committed ? ['do', 'do'] : [undone, undone]),
    });
    expect([runs, [...inputs]]).toEqual([1 + 2 * 12 + 2 * 10 + 8, ['by card']]);
  });
});

describe.concurrent('an activity that checks and then calls', () => {
  /** The provider forgets nothing and bars nothing, so the activities keep their own notes. */
  function withActivities(make) {
    const [charges, barred] = [[], new Set()];
    const provider = {
      has: (key) => overTheWire(() => charges.includes(key)),
      charge: (key) => overTheWire(() => void charges.push(key)),
      chargeOnce: (key) => overTheWire(() => void (charges.includes(key) || charges.push(key))),
    };
    const revert = async ({ key }) => {
      barred.add(key);
      if (charges.includes(key)) charges.splice(charges.indexOf(key), 1);
    };
    return {
      ...common,
      workflowType: 'declared',
      steps: {},
      activities: { act: (_, { key }) => make(provider, key, barred.has(key)), revert },
      check: ({ id, state }) =>
        expect(charges.filter((key) => key.startsWith(id))).toHaveLength(state.committed ? 3 : 0),
    };
  }

  test('is found when its request lands after the undo, although land-late passes', async () => {
    const saga = withActivities((provider, key, isBarred) =>
      isBarred ? Promise.reject(new Refusal('undone')) : provider.chargeOnce(key),
    );
    const { schedule } = await exploreFaults(saga).catch((found) => found);
    expect(schedule.faults).toEqual([{ step: 'a', action: 'do', kind: 'request-late', request: 1 }]);
    await runSchedule(saga, { faults: [{ step: 'a', action: 'do', kind: 'land-late' }] });
  });

  test('is found when its next try overtakes its request', async () => {
    const saga = withActivities(async (provider, key) => (await provider.has(key)) || provider.charge(key));
    const faults = [{ step: 'a', action: 'do', kind: 'request-overtaken', request: 2 }];
    await expect(runSchedule(saga, { faults })).rejects.toThrow('to have a length of 3 but got 4');
  });
});

test('a schedule whose fault strikes nothing fails', async () => {
  const faults = [{ step: 'misspelled', action: 'do', kind: 'fail' }];
  const saga = { ...common, workflowType: 'declared', steps: {}, check: () => {} };
  await expect(runSchedule(saga, { faults })).rejects.toThrow('never reached');
});

test('a saga runs once on mocked activities', async () => {
  const act = async (_, { step }) => (step === 'c' ? Promise.reject(new Refusal('no')) : {});
  const state = await runSagaOnce({
    ...common,
    workflowType: 'declared',
    activities: { act, revert: async () => {} },
  });
  expect(story(state)).toBe('✓ a, ✓ b, ✗ c, ↩ b, ↩ a');
});
