import express from 'express';
import pMap from 'p-map';
import { expect, test, vi } from 'vitest';
import { SagaClient } from '../../src/saga/client/index.js';
import { listen, sagaRouter } from '../../src/saga/http/index.js';
import { freePorts, orderSaga } from '../support/orders.js';
import { anOrder, withAllSteps } from '../support/shop.js';
import { gate, until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';

const shop = useShop({ STEP_TIMEOUT_MS: '600000' });

test('a wait ends when its client leaves, and the order goes on', async ({ onTestFinished }) => {
  const { PORT } = await freePorts();
  const router = sagaRouter({ client: shop.client, sagas: [orderSaga(shop.config)] });
  onTestFinished(await listen(express().use(router), '127.0.0.1', Number(PORT), 'PORT'));
  const wait = vi.spyOn(SagaClient.prototype, 'wait');
  onTestFinished(() => wait.mockRestore());

  const [order, client] = [anOrder(), new AbortController()];
  const { reached, release } = shop.wire.pause(order.id, 'book');
  const request = fetch(`http://127.0.0.1:${PORT}/orders`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', prefer: 'wait=300' },
    body: JSON.stringify(order),
    signal: client.signal,
  });
  await Promise.all([reached, until(() => wait.mock.calls.length === 1)]);
  client.abort();
  await expect(request).rejects.toThrow();
  await expect(wait.mock.results[0].value).rejects.toMatchObject({ name: 'AbortError' });

  release();
  expect((await shop.finishes(order.id)).status).toBe('confirmed');
});

test('more slow waits than get a long poll all see their end, also before a last step that hangs', async ({
  onTestFinished,
}) => {
  const orders = Array.from({ length: 130 }, (_, n) => anOrder(n % 5 === 0 ? withAllSteps : {}));
  const booking = gate();
  for (const { id } of orders) shop.wire.on(id, 'book', ({ forward }) => booking.opened.then(forward));
  onTestFinished(shop.wire.pause('*', 'notify').release);
  const answers = [];
  async function place(order) {
    answers.push(shop.place(order, 300));
    await until(() => shop.wire.calls(order.id, 'book').length > 0);
  }
  await pMap(orders, place, { concurrency: 20 });
  // When a later wait has run out, the others have all outlasted their first, short long poll.
  const last = anOrder({ paymentMethod: 'pm_pending' });
  expect((await shop.place(last, 3)).status).toBe(202);

  booking.open();
  const ends = (await Promise.all(answers)).map(({ status, body }) => `${status} ${body.status}`);
  expect(ends).toEqual(Array(130).fill('201 confirmed'));
});
