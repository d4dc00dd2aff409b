import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WaitingLine } from '../../src/saga/worker/waiting-line.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** A line whose sagas came evenly over `waitedMs`, for a step that has just come back. */
function lineOf(count, waitedMs, { workers = 1, release = async (_id, _join) => true } = {}) {
  const circuit = { downSince: undefined, lastTryAt: Date.now(), lastNewcomerAt: Date.now() };
  const line = Object.assign(new WaitingLine(circuit), { workers });
  const released = [];
  for (let id = 0; id < count; id++) {
    const since = Date.now() - waitedMs * (1 - id / count);
    const join = () =>
      line.join(`${id}`, {
        since,
        expiresAt: Infinity,
        release: () => (released.push({ id, at: Date.now() }), release(id, join)),
      });
    join();
  }
  line.beginDrain();
  return { line, circuit, released };
}

test.each([
  { count: 1000, waitedMs: 600_000, workers: 1, gapMs: 120 },
  { count: 100, waitedMs: 20_000, workers: 1, gapMs: 200 },
  { count: 5, waitedMs: 600_000, workers: 1, gapMs: 500 },
  { count: 5, waitedMs: 600_000, workers: 4, gapMs: 2000 },
])(
  '$count sagas of $waitedMs ms leave in order, $gapMs ms apart, at one of $workers workers',
  async ({ count, waitedMs, workers, gapMs }) => {
    const { released } = lineOf(count, waitedMs, { workers });
    await vi.advanceTimersByTimeAsync(121_000);
    expect(released.map(({ id }) => id)).toEqual([...Array(count).keys()]);
    expect(new Set(released.slice(1).map(({ at }, index) => at - released[index].at))).toEqual(
      new Set([gapMs]),
    );
  },
);

test('sagas that join once the drain has begun leave within two minutes too', async () => {
  const { line } = lineOf(3, 600_000);
  let released = 0;
  for (let id = 0; id < 1000; id++)
    line.join(`late ${id}`, { since: Date.now(), expiresAt: Infinity, release: async () => !!++released });
  await vi.advanceTimersByTimeAsync(60_000);
  expect(released).toBeLessThan(600);
  await vi.advanceTimersByTimeAsync(61_000);
  expect(released).toBe(1000);
});

test('a step that goes down again amid a release ends the drain', async () => {
  const { circuit, released } = lineOf(3, 1000, {
    async release(id, join) {
      circuit.downSince = Date.now();
      // The first has ended meanwhile. The others find the step down, and join again.
      if (id > 0 && released.length < 100) join();
      return false;
    },
  });
  await vi.advanceTimersByTimeAsync(1000);
  expect(released).toHaveLength(1);
});
