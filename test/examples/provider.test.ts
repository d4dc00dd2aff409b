import { afterAll, expect, test } from 'vitest';
import { createActivities } from '../../examples/careless-provider/activities.js';
import { CarelessProvider } from '../../examples/careless-provider/provider.js';
import { startExample, workflowsOf } from './worker.js';

const provider = new CarelessProvider();
const example = await startExample(workflowsOf('careless-provider'), createActivities(provider));
const purchases = example.sagas('purchaseWorkflow', { mode: 'express' });
afterAll(example.stop);

const refunds = async (id) =>
  (await provider.search({ reference: `${id}:pay` })).map(({ refunds }) => refunds);

test.each([
  ['by-its-result', undefined],
  ['by-a-search', 'payment answer'],
  ['though-the-answer-to-the-refund-is-lost', 'refund answer'],
])('a payment is refunded once, %s', async (id, lose) => {
  await purchases.start(id, [{ id, lose }]);
  expect((await purchases.wait(id)).status).toBe('cancelled');
  expect(await refunds(id)).toEqual([1]);
});

test('a payment that cannot be found calls a person, and is refunded if it lands late', async () => {
  await purchases.start('late', [{ id: 'late', lose: 'payment request' }]);
  await expect.poll(async () => (await purchases.state('late')).open[0]?.lastError).toMatch(/^cannot_tell/);

  await provider.pay('late:pay');
  await purchases.retry('late');
  expect((await purchases.wait('late')).status).toBe('cancelled');
  expect(await refunds('late')).toEqual([1]);
});
