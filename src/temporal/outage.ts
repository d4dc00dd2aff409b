import { setTimeout } from 'node:timers/promises';
import { grpcCodeOf } from '../saga/history/errors.js';

/** For a check that asks the visibility store, which orders do not need. Undefined if that gives no answer. */
export function unlessUnreachable<T>(check: Promise<T>, ms: number): Promise<T | undefined> {
  return Promise.race([
    check.catch((error: unknown) => (grpcCodeOf(error) === undefined ? Promise.reject(error) : undefined)),
    setTimeout(ms, undefined, { ref: false }),
  ]);
}
