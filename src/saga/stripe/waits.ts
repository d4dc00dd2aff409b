import type { Call } from '../model/call.js';

const [MIN_CHECK_MS, MAX_CHECK_MS] = [2000, 3_600_000];

export const msPending = ({ pending }: Call) => (pending ? Date.now() - Date.parse(pending.since) : 0);

/** Without a webhook, an answer is seen a tenth later than it came, and a debit of days costs few requests. */
export const checkAgainMs = (call: Call) =>
  Math.min(Math.max(msPending(call) / 10, MIN_CHECK_MS), MAX_CHECK_MS);
