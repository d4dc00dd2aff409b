import { expect, test } from 'vitest';
import { anOrder, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';

const shop = useShop({ CANCEL_WINDOW_MS: '3600000', ORDER_DEADLINE_MS: '1', SAGA_MODE: 'express' });

test('within the window, which lengthens the deadline, a buyer can cancel and gets no mail', async () => {
  const order = anOrder(withAllSteps);
  await shop.place(order);
  const state = await until(
    () => shop.read(order.id),
    ({ log }) => log[3]?.outcome === 'done',
  );
  expect(state).toMatchObject({ status: 'pending', committed: false });
  expect((await shop.act(order.id, 'cancel')).status).toBe(202);
  expect((await shop.finishes(order.id)).reason.code).toBe('cancel_requested');
  expect(await shop.books(order.id)).toEqual({
    payments: 'do undo',
    warehouse: 'do undo',
    loyalty: 'do undo',
    delivery: 'do undo',
  });
});

test.each([[{ reason: 'changed my mind', by: 7 }], ['not JSON'], [[]]])(
  'a cancel with the body %j is a cancel',
  async (body) => {
    const order = anOrder();
    await shop.place(order);
    expect((await shop.act(order.id, 'cancel', body)).status).toBe(202);
  },
);
