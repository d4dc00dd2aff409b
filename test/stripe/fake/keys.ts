// Idempotency keys, by the rules of Stripe's API reference.
import { isDeepStrictEqual } from 'node:util';
import { ApiError, InvalidParameter } from './errors.js';

export const answerTo = (error) =>
  (error instanceof ApiError ? error : new ApiError(500, 'An unknown error occurred', { type: 'api_error' }))
    .answer;

export class Keys {
  private readonly known = new Map();

  /** Does the work once, and repeats its first answer whatever that was. */
  async once(key: string, request: object, work: () => Promise<object>) {
    if (key.length > 255) throw new ApiError(400, 'An idempotency key has at most 255 characters.');
    const first = this.known.get(key);
    if (first && !isDeepStrictEqual(first.request, request))
      throw new ApiError(400, 'Keys can only be used with the same parameters they were first used with.', {
        type: 'idempotency_error',
      });
    if (first && !first.answer)
      throw new ApiError(409, 'Another request with this key is in progress.', {
        code: 'idempotency_key_in_use',
      });
    if (first) return { ...first.answer, headers: { 'idempotent-replayed': 'true' } };

    const entry = { request, answer: undefined };
    this.known.set(key, entry);
    return (entry.answer = await work().catch((error) => {
      if (error instanceof InvalidParameter) this.known.delete(key);
      return answerTo(error);
    }));
  }

  /** As a day later. */
  forget(prefix: string) {
    for (const key of this.known.keys()) if (key.startsWith(prefix)) this.known.delete(key);
  }
}
