const MAX_MS = 3_600_000;

/** The wait that a `Retry-After` header asks for, up to an hour. It is a number of seconds or a date. */
export function retryAfterMs(header = ''): number | undefined {
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.min(ms, MAX_MS) : undefined;
}
