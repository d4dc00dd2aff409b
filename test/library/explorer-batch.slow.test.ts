import { afterAll, expect, test } from 'vitest';
import { exploreFaults } from '../../src/saga/testing/index.js';
import { currentStep } from '../../src/saga/worker/index.js';
import { modes } from '../support/shop.js';
import { bundleOf, startLab } from './lab.js';

const [lab, workflowBundle] = await Promise.all([startLab(), bundleOf('large.ts')]);
afterAll(lab.stop);

const keys = ['first', 'each:0', 'each:1', 'each:2', 'last'];
const batched = {
  address: lab.address,
  workflowBundle,
  workflowType: 'many',
  steps: {},
  inputs: [() => [{ count: 3, batch: 10 }]],
};

test.each(modes)('a batched step survives every fault at each call and undo, in %s mode', async (mode) => {
  const { runs } = await exploreFaults({
    ...batched,
    policy: { mode },
    activities: lab.activities,
    async check({ id, state }) {
      const whole = state.committed ? 'do' : expect.stringMatching(/^(do undo)?$/);
      expect(state.finished).toBe(true);
      expect(await lab.saga('many', {}, { id }).books(...keys)).toEqual(keys.map(() => whole));
    },
  });
  // One run without a fault; twelve faults at each of three items and two plain steps; ten at their undos.
  expect(runs).toBe(1 + 5 * 12 + 5 * 10);
});

test('a provider that lets one call of a batch land after its undo is found', async () => {
  const [standing, barred] = [new Set(), new Set()];
  // The key comes from `currentStep`, which must know its call even when that lands late.
  const act = async () => void (barred.has(currentStep().key) || standing.add(currentStep().key));
  const revert = async ({ key, item }) => void (standing.delete(key), item === '1' || barred.add(key));
  const { schedule } = await exploreFaults({
    ...batched,
    activities: { act, revert },
    check: ({ id, state }) =>
      expect(keys.filter((key) => standing.has(`${id}:${key}`))).toEqual(state.committed ? keys : []),
  }).catch((found) => found);
  expect(schedule.faults).toEqual([{ step: 'each', item: '1', action: 'do', kind: 'land-late' }]);
});
