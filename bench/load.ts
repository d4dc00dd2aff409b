import { request } from 'undici';
import { anOrder } from '../test/support/shop.js';

export function quantile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export const median = (values: number[]) => quantile(values, 0.5);

/** Each client places an order, waits for its end, and places the next, until both `seconds` and `count` are reached. */
export async function placeOrders(
  url,
  { clients, seconds = 0, count = 0, changes = {}, status = 'confirmed' },
) {
  const began = performance.now();
  const [ids, latencies] = [[], []];
  async function client() {
    while (performance.now() - began < seconds * 1000 || ids.length < count) {
      const order = anOrder({ id: crypto.randomUUID(), ...changes });
      ids.push(order.id);
      const sent = performance.now();
      const { body } = await request(`${url}/orders`, {
        method: 'POST',
        headers: { 'content-type': 'application/json', prefer: 'wait=60' },
        body: JSON.stringify(order),
      });
      const state = await body.json();
      if (state.status !== status) throw new Error(`Expected ${status}, got ${JSON.stringify(state)}`);
      latencies.push(performance.now() - sent);
    }
  }
  await Promise.all(Array.from({ length: clients }, client));
  return { ids, latencies, p50: median(latencies) };
}

/** The median time of `work` in milliseconds. An HTTP answer other than 200 is an error. */
export async function time(work, times = 1) {
  const took = [];
  for (let index = 0; index < times; index++) {
    const began = performance.now();
    const { status = 200 } = (await work(index)) ?? {};
    if (status !== 200) throw new Error(`The API answered ${status}`);
    took.push(performance.now() - began);
  }
  return median(took);
}
