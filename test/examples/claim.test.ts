import { exploreFaults } from 'temporal-saga/testing';
import { afterAll, expect, test } from 'vitest';
import { createActivities } from '../../examples/insurance-claim/activities.js';
import { claim } from '../../examples/insurance-claim/saga.config.js';
import { stepsWithin } from '../../examples/insurance-claim/workflow.js';
import { scratchFolder } from '../support/shop.js';
import { booksIn } from './books.js';
import { startExample, workflowsOf } from './worker.js';

process.env.DATA_DIR = await scratchFolder(afterAll);
const workflowsPath = workflowsOf('insurance-claim');
const activities = await createActivities();
const books = booksIn(claim);
const example = await startExample(workflowsPath, activities);
afterAll(example.stop);

const claims = example.sagas('claimWorkflow', { undoAttempts: 3 });
const undone = { car: 'do undo', hotel: 'do undo', letter: '' };

async function decide(id, outcome, lostAnswers = 0) {
  await claims.start(id, [{ id, lostAnswers }]);
  await expect.poll(async () => (await claims.state(id)).log.at(-1)?.step).toBe('approval');
  await claims.resolve(id, { step: 'approval', outcome, by: 'adjuster', note: 'see the file' });
}

test('denied: the fee shows, and a cancellation whose answer was lost counts once', async () => {
  await decide('S-4711', 'refused', 1);
  const { status, reason, log } = await claims.wait('S-4711');

  expect([status, reason.code]).toEqual(['cancelled', 'denied']);
  expect(log.slice(3)).toMatchObject([
    { step: 'hotel', action: 'undo', result: { fee: '20 €' } },
    { step: 'car', action: 'undo', outcome: 'done', attempts: 2 },
  ]);
  expect(await books('S-4711')).toEqual(undone);
});

test('if the rental firm never answers, a clerk finds the case and closes it', async () => {
  await decide('S-4712', 'refused', Number.MAX_SAFE_INTEGER);
  await expect
    .poll(async () => (await claims.list({ status: 'needs_attention' })).sagas)
    .toMatchObject([{ id: 'S-4712' }]);

  await claims.resolve('S-4712', { step: 'car', by: 'clerk', note: 'confirmed by phone' });
  expect((await claims.wait('S-4712')).status).toBe('cancelled');
  expect(await books('S-4712')).toEqual(undone);
});

test('approved: the letter goes out once', async () => {
  await decide('S-4713', 'done');
  await expect.poll(async () => (await claims.state('S-4713')).finished).toBe(true);
  expect(await books('S-4713')).toEqual({ car: 'do', hotel: 'do', letter: 'do' });
});

test('no decision in time counts as denied', async () => {
  await claims.start('S-4714', [{ id: 'S-4714', decideWithinMs: 100 }]);
  expect((await claims.wait('S-4714')).reason.code).toBe('approval_timeout');
  expect(await books('S-4714')).toEqual(undone);
});

test('no fault sends the letter for a claim that is undone', () =>
  exploreFaults({
    address: example.address,
    workflowsPath,
    workflowType: 'claimWorkflow',
    steps: stepsWithin(60_000),
    activities,
    inputs: [(id) => [{ id }]],
    async check({ id, state }) {
      const allowed = state.status === 'confirmed' ? ['do'] : ['', 'do undo'];
      for (const entries of Object.values(await books(id))) expect(allowed).toContain(entries);
    },
  }));
