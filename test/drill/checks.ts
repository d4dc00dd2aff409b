import { options } from './options.js';

export interface Check {
  what: string;
  got: string;
  wanted: string;
  /** Absent for a figure that is only shown. */
  isMet?: boolean;
}

const rounded = (value: number) => Number(value.toFixed(value < 10 ? 2 : 1));

/** A measure of nothing is not a finite number, and so is a miss. */
export const atMost = (what: string, value: number, limit: number, unit = ''): Check => ({
  what,
  got: `${rounded(value)}${unit}`,
  wanted: `≤ ${rounded(limit)}${unit}`,
  isMet: Number.isFinite(value) && value <= limit,
});

export function all<T>(what: string, items: T[], holds: (item: T) => unknown): Check {
  const count = items.filter(holds).length;
  return {
    what,
    got: `${count} of ${items.length}`,
    wanted: 'all',
    isMet: count > 0 && count === items.length,
  };
}

export const figure = (what: string, value: number, unit = ''): Check => ({
  what,
  got: `${rounded(value)}${unit}`,
  wanted: '',
});

export const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;

/** Compares the busiest second of the minute after `from` with its average one. */
export function evenness(provider: string, calls: { at: number }[], from: number): Check {
  const seconds = Array(60).fill(0);
  for (const { at } of calls) if (at >= from && at < from + 60_000) seconds[Math.floor((at - from) / 1000)]++;
  const [busiest, average] = [Math.max(...seconds), seconds.reduce((sum, count) => sum + count) / 60];
  console.error(`Calls to ${provider} in each second after its return: ${seconds.join(' ')}`);
  const what = `Busiest second of ${provider} (${busiest} calls) to the average (${rounded(average)})`;
  // With few calls, chance alone makes some second twice as busy as the average one.
  return options.scale < 1 ? figure(what, busiest / average, '×') : atMost(what, busiest / average, 2, '×');
}
