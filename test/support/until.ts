import { setTimeout } from 'node:timers/promises';
import { inspect } from 'node:util';

/** Reads until `done` holds, and returns what it read. */
export async function until(read, done = Boolean as (value) => unknown, timeoutMs = 60_000) {
  const giveUpAt = Date.now() + timeoutMs;
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 250)) {
    const value = await read();
    if (done(value)) return value;
    if (Date.now() > giveUpAt) throw new Error(`Gave up waiting. Last read: ${inspect(value, { depth: 5 })}`);
    await setTimeout(pause);
  }
}

export function gate() {
  let open;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
