import { randomUUID } from 'node:crypto';
import { afterAll, describe, expect, test } from 'vitest';
import { createActivities } from '../../src/activities/index.js';
import { orderIdOf } from '../../src/shop/names.js';
import { exploreFaults, runSchedule, startTemporal } from '../../src/saga/testing/index.js';
import { steps } from '../../src/workflows/order.js';
import { anOrder, booksOf, modes, startBundledServices, story, withAllSteps } from '../support/shop.js';
import { bundleOf } from './lab.js';

const [server, services, workflowBundle] = await Promise.all([
  startTemporal(),
  startBundledServices(),
  bundleOf('reserve-first.ts'),
]);
afterAll(() => Promise.all([server.stop(), services.stop()]));

const activities = createActivities(services.config);
const books = (id) => booksOf(services.config, orderIdOf(id));

const orderSaga = {
  address: server.address,
  workflowBundle,
  workflowType: 'orderWorkflow',
  idPrefix: 'order-',
  steps,
  activities,
  inputs: [(id) => [anOrder({ id: orderIdOf(id), ...withAllSteps })]],
  async check({ id, state }) {
    const entries = Object.values(await books(id));
    expect(state.finished).toBe(true);
    expect(entries).toEqual(state.committed ? Array(5).fill('do') : entries.map(() => 'do undo'));
  },
};

test.each(modes)('the order saga survives every fault at every step and undo, in %s mode', async (mode) => {
  // One run without a fault; twelve faults at each of four steps; ten at the mail and at each of four undos.
  expect(await exploreFaults({ ...orderSaga, policy: { mode } })).toEqual({ runs: 1 + 4 * 12 + 5 * 10 });
});

test.concurrent.each([
  ['reserve', '✗ reserve', {}],
  ['charge', '✓ reserve, ✗ charge, ↩ reserve', { warehouse: 'do undo' }],
  ['book', '✓ reserve, ✓ charge, ✗ book, ↩ charge, ↩ reserve', { warehouse: 'do undo', payments: 'do undo' }],
])(
  'with reserve first, a refusal at %s undoes the earlier steps in reverse',
  async (step, expected, expectedBooks) => {
    const check = async ({ id }) => expect(await books(id)).toEqual(expectedBooks);
    const faults = [{ step, action: 'do', kind: 'refuse' }];
    expect(story(await runSchedule({ ...orderSaga, workflowType: 'reserveFirst', check }, { faults }))).toBe(
      expected,
    );
  },
);

describe.concurrent('planted bugs', () => {
  /** A one-step saga on payments that keep no promise beyond those in `bug`. */
  function withBug(bug) {
    const payments = [];
    const has = (key, action) => payments.some((entry) => entry.key === key && entry.action === action);
    const kept = {
      charge: ({ key, sagaId }) =>
        has(key, 'do') || has(key, 'barred') || payments.push({ key, sagaId, action: 'do' }),
      refund({ key, sagaId }) {
        if (has(key, 'do') && !has(key, 'undo')) payments.push({ key, sagaId, action: 'undo' });
        payments.push({ key, action: 'barred' });
      },
    };
    const { charge, refund } = { ...kept, ...bug(kept, payments, has) };
    const nothing = async () => ({});
    return {
      ...orderSaga,
      inputs: [(id) => [anOrder({ id })]],
      activities: {
        ...Object.fromEntries(Object.keys(activities).map((name) => [name, nothing])),
        charge: async (_, call) => (charge(call), {}),
        refund: async (undo) => void refund(undo),
      },
      check({ id, state }) {
        const standing = payments
          .filter(({ sagaId }) => sagaId === id)
          .reduce((sum, { action }) => sum + (action === 'do' ? 1 : -1), 0);
        expect(standing).toBe(state.committed ? 1 : 0);
      },
    };
  }

  test.each([
    [
      'an undo that is not idempotent',
      (kept, payments, has) => ({
        refund: (undo) =>
          has(undo.key, 'do') ? payments.push({ ...undo, action: 'undo' }) : kept.refund(undo),
      }),
      /^do \w+ \S+, undo charge lose-reply$/,
    ],
    [
      'an undo that skips when it has no result',
      (kept) => ({ refund: (undo) => undo.result && kept.refund(undo) }),
      /^do charge lose-every-reply$/,
    ],
    [
      'a key that changes between tries',
      (kept) => ({ charge: (call) => kept.charge({ ...call, key: randomUUID() }) }),
      /^do charge lose-reply$/,
    ],
    [
      'a service that accepts a late request',
      (kept, payments, has) => ({
        charge: (call) => has(call.key, 'do') || payments.push({ ...call, action: 'do' }),
      }),
      /^do charge land-late$/,
    ],
  ])('%s is found, with a shortest schedule', async (_, bug, expected) => {
    const error = await exploreFaults(withBug(bug)).catch((found) => found);
    expect(
      error.schedule.faults.map(({ action, step, kind }) => `${action} ${step} ${kind}`).join(', '),
    ).toMatch(expected);

    const pasted = /await runSchedule\(saga, (.*)\);/.exec(error.message)[1];
    await expect(runSchedule(withBug(bug), new Function(`return ${pasted}`)())).rejects.toThrow(
      'To repeat it',
    );
  });

  test('without a bug, the steps that no input reaches are named', async () => {
    await expect(exploreFaults(withBug(() => ({})))).rejects.toThrow('No run reached points, notify');
  });
});
