// Rules for the proxy.
import { randomUUID } from 'node:crypto';
import { LOST } from '../../support/wire.js';

export const apiError = (status, message, headers = {}) => ({
  status,
  headers,
  body: { error: { type: 'api_error', message } },
});

/** No request arrives until `land`. */
export function held() {
  const requests = [];
  return {
    rule: ({ forward }) => (requests.push(forward), LOST),
    land: () => Promise.all(requests.map((forward) => forward())),
  };
}

/** The first reply is lost, and by the next try Stripe has forgotten the key. */
export async function forgetsKey({ forward, headers, nth }) {
  const answer = await forward({ headers: { ...headers, 'idempotency-key': randomUUID() } });
  return nth === 1 ? LOST : answer;
}

/** The first `count` keys get a 500, now and whenever they come again. Their requests take effect on `land`. */
export function stored500(count = 1) {
  const stored = new Map();
  return {
    rule({ forward, headers: { 'idempotency-key': key } }) {
      if (stored.has(key))
        return apiError(500, 'An unknown error occurred', {
          'idempotent-replayed': 'true',
          'stripe-should-retry': 'false',
        });
      if (stored.size >= count) return forward();
      stored.set(key, forward);
      return apiError(500, 'An unknown error occurred', { 'stripe-should-retry': 'false' });
    },
    land: () => Promise.all([...stored.values()].map((forward) => forward())),
  };
}
