import { setTimeout } from 'node:timers/promises';
import { readBooks } from '../../src/saga/service/books.js';
import { freePorts } from '../support/orders.js';
import { startShop } from '../support/shop.js';
import { options } from './options.js';

export const sleepUntil = (time: number) => setTimeout(Math.max(0, time - Date.now()));

export const say = (text: string) => console.error(`${new Date().toISOString().slice(11, 19)} ${text}`);

/** The shop on default settings: an API, its workers, and Temporal with its database in a file. */
export async function startStage() {
  const shop = await startShop(
    // A blank is an unset variable. These, and the server's timers, are what the tests shorten.
    { STEP_ATTEMPTS: '', UNDO_ATTEMPTS: '', RETRY_INTERVAL_MS: '', SAGA_MODE: options.mode },
    { parts: ['api'], durable: true, record: false, limits: { 'history.timerProcessorMaxTimeShift': '1s' } },
  );
  async function startWorker() {
    const { PORT } = await freePorts();
    const program = await shop.launch('worker', { WORKER_METRICS_PORT: PORT });
    return { program, metrics: async () => (await fetch(`http://127.0.0.1:${PORT}/metrics`)).text() };
  }
  const workers = [];
  while (workers.length < options.workers) workers.push(await startWorker());

  /** When each call left a worker, as `{ name, orderId, at }`. */
  const calls = [];
  /** By the name of a call, what answers it in the service's stead. */
  const faults = {};
  shop.wire.on('*', '*', (call) => {
    const { name, orderId, at } = call;
    calls.push({ name, orderId, at });
    return (faults[name] ?? call.forward)(call);
  });

  return {
    ...shop,
    ...{ workers, calls, faults },
    async restartWorker() {
      await workers[0].program.stop('SIGKILL');
      workers[0] = await startWorker();
    },
    gauge: async (name: string) =>
      Number(new RegExp(`^${name} (.+)`, 'm').exec((await shop.call('GET', '/metrics')).body)?.[1]),
    /** Gives an order's entries in the books of payments, warehouse and delivery, as `do undo/do undo/`. */
    async readAllBooks() {
      const books = await Promise.all(
        ['payments', 'warehouse', 'delivery'].map(async (name) => {
          const byOrder = new Map();
          for await (const { orderId, action } of readBooks(shop.bundled.services[name].url))
            byOrder.set(orderId, [...(byOrder.get(orderId) ?? []), action]);
          return byOrder;
        }),
      );
      return (id: string) => books.map((byOrder) => byOrder.get(id)?.join(' ') ?? '').join('/');
    },
  };
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
