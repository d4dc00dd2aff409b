import pMap from 'p-map';
import { anOrder } from '../support/shop.js';
import { until } from '../support/until.js';
import { say, type Stage } from './stage.js';

export const PATIENCE_MS = 600_000;

/** Its saga asks again only in an hour, and so costs nothing meanwhile. */
export const pendingForAnHour = () => ({
  status: 202,
  headers: { 'retry-after': '3600' },
  body: { status: 'processing' },
});

/** Places `count` orders as fast as each gets to the call named `upTo`, and returns them. */
export async function placeCrowd(stage: Stage, count: number, upTo: string, changes = {}) {
  const orders = Array.from({ length: count }, (_, n) => anOrder({ id: `crowd${n}`, ...changes }));
  async function place(order) {
    const from = stage.calls.length;
    await until(async () => (await stage.place(order)).status < 429);
    const hasArrived = ({ name, orderId }) => name === upTo && orderId === order.id;
    await until(() => stage.calls.slice(from).some(hasArrived), undefined, PATIENCE_MS);
  }
  await pMap(orders, place, { concurrency: 25 });
  await until(async () => (await stage.gauge('orders_busy')) === 0, undefined, PATIENCE_MS);
  say(`${count} orders wait at ${upTo}`);
  return orders;
}
