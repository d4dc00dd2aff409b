import { afterAll, expect, test } from 'vitest';
import { startExample } from '../support/worker.js';
import { createActivities } from './activities.js';
import { CarelessProvider } from './provider.js';

const provider = new CarelessProvider();
const example = await startExample(new URL('workflow.ts', import.meta.url), createActivities(provider));
const purchases = example.sagas('purchaseWorkflow', { mode: 'express' });
afterAll(example.stop);

const refunds = async (id) =>
  (await provider.search({ reference: `${id}:pay` })).map(({ refunds }) => refunds);

test.each([
  ['by-its-result', []],
  ['by-a-search', ['answer lost']],
  ['though-the-answer-to-the-refund-is-lost', [undefined, 'answer lost']],
])('a payment is refunded once, %s', async (id, mishaps) => {
  provider.mishaps = mishaps;
  await purchases.start(id, []);
  expect((await purchases.wait(id)).status).toBe('cancelled');
  expect(await refunds(id)).toEqual([1]);
});

test('a payment that cannot be found calls a person, and is refunded if it lands late', async () => {
  provider.mishaps = ['request lost'];
  await purchases.start('late', []);
  await expect.poll(async () => (await purchases.state('late')).open[0]?.lastError).toMatch(/^cannot_tell/);

  await provider.pay('late:pay');
  await purchases.retry('late');
  expect((await purchases.wait('late')).status).toBe('cancelled');
  expect(await refunds('late')).toEqual([1]);
});
