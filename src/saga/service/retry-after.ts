const MAX_MS = 3_600_000;

/** The wait that a `Retry-After` header asks for, up to an hour. It is a number of seconds or a date. */
export function retryAfterMs(header = ''): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_MS) : undefined;
}

/** Up to a quarter longer. A service that tells all its callers the same time would get them all back at once. */
export const spread = (ms?: number) => ms && Math.round(ms * (1 + Math.random() / 4));
