// The rules of the fake on which the scenarios rest, but which a sound adapter never runs into.
import { afterAll, expect, test } from 'vitest';
import { gate } from '../support/until.js';
import { startFake } from './fake/server.js';
import { clientAt } from './support/books.js';

const fake = await startFake();
afterAll(fake.close);
const { paymentIntents, refunds } = clientAt(fake.url, fake.key);
const payment = { amount: 2500, currency: 'eur', payment_method: 'pm_card_visa' };
const back = { return_url: 'https://shop.example' };
const create = (idempotencyKey, changes = {}) =>
  paymentIntents.create({ ...payment, ...changes }, { idempotencyKey, maxNetworkRetries: 0 });

test('a key repeats its answer for the same parameters only, until it is forgotten', async () => {
  const { id } = await create('same');
  const again = await create('same');
  expect([again.id, again.lastResponse.headers['idempotent-replayed']]).toEqual([id, 'true']);
  await expect(create('same', { amount: 900 })).rejects.toMatchObject({
    statusCode: 400,
    rawType: 'idempotency_error',
  });
  fake.keys.forget('same');
  expect((await create('same')).id).not.toBe(id);
});

test('a key in use is a 409, and its 500 is stored', async () => {
  const [arrival, departure] = [gate(), gate()];
  fake.beforeWork = () => (arrival.open(), departure.opened.then(() => Promise.reject(new Error('broken'))));
  const first = create('broken').catch((error) => error);
  await arrival.opened;
  fake.beforeWork = async () => {};
  await expect(create('broken')).rejects.toMatchObject({ statusCode: 409 });
  departure.open();
  expect(await first).toMatchObject({ statusCode: 500 });
  await expect(create('broken')).rejects.toMatchObject({
    statusCode: 500,
    headers: { 'idempotent-replayed': 'true' },
  });
});

test('a confirm needs a return_url, and a decline carries the client secret', async () => {
  const { id, client_secret } = await create('declined', { payment_method: 'pm_card_visa_chargeDeclined' });
  await expect(paymentIntents.confirm(id)).rejects.toThrow('return_url');
  await expect(paymentIntents.confirm(id, back)).rejects.toMatchObject({
    statusCode: 402,
    payment_intent: { client_secret },
  });
});

test('money that was taken cannot be cancelled, and no more than that is refunded', async () => {
  const { id } = await paymentIntents.confirm((await create('taken')).id, back);
  await expect(paymentIntents.cancel(id)).rejects.toMatchObject({ code: 'payment_intent_unexpected_state' });
  await expect(refunds.create({ payment_intent: id, amount: 2501 })).rejects.toMatchObject({
    statusCode: 400,
  });
  expect((await refunds.create({ payment_intent: id })).amount).toBe(2500);
  await expect(refunds.create({ payment_intent: id })).rejects.toMatchObject({
    code: 'charge_already_refunded',
  });
});

test('a list leaves out what is older than `created`', async () => {
  const { created } = await create('listed');
  const count = async (gte) => (await paymentIntents.list({ created: { gte } })).data.length;
  expect(await count(created)).toBeGreaterThan(0);
  expect(await count(created + 1)).toBe(0);
});
