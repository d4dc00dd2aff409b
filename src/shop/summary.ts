import type { Order } from './order.js';

// A format is slow to make, and there are only so many currencies.
const formats = new Map<string, (minorUnits: number) => string>();

function formatFor(currency: string) {
  const format = new Intl.NumberFormat('en', { style: 'currency', currency });
  const perUnit = 10 ** (format.resolvedOptions().maximumFractionDigits ?? 0);
  return (minorUnits: number) => format.format(minorUnits / perUnit);
}

/** Shown on the run in the Web UI, as Markdown. So it holds nothing personal, and no free text. */
export function summaryOf({ items, amount, currency }: Order) {
  if (!formats.has(currency)) formats.set(currency, formatFor(currency));
  return `Order of ${items.length} ${items.length === 1 ? 'item' : 'items'} for ${formats.get(currency)!(amount)}`;
}
