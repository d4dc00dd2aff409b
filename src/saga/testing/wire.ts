import { AsyncLocalStorage } from 'node:async_hooks';

export type Send = () => Promise<unknown>;

/** Stands between the running try and its requests. */
export const wire = new AsyncLocalStorage<(send: Send) => Promise<unknown>>();

/**
 * Marks one request of an activity, so that the explorer can hold it on its way while the activity sees it
 * time out. Wrap your provider's client with it in the test. Outside the explorer it only sends.
 */
export async function overTheWire<T>(send: () => T | Promise<T>): Promise<T> {
  const intercept = wire.getStore();
  return intercept ? (intercept(async () => wire.exit(send)) as Promise<T>) : send();
}
