import { anOrder, toVidin } from './shop.js';
import { until } from './until.js';

export const refusal = (code = 'account_closed', detail = 'the account is closed') => ({
  status: 422,
  body: { code, detail },
});

/** Places an order for which each of `calls` gets `answer`, and waits until all of them are open. */
export async function stuckOrder(shop, changes = {}, calls = ['refund'], answer = refusal()) {
  const order = anOrder({ ...toVidin, ...changes });
  for (const call of calls) shop.wire.on(order.id, call, () => answer);
  await shop.place(order);
  await until(
    () => shop.read(order.id),
    ({ open, log }) => open?.length === calls.length && log.every(({ outcome }) => outcome !== 'running'),
  );
  return order.id;
}
