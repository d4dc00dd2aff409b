import { formatMoney } from './money.js';
import type { Order } from './order.js';

/** Shown on the run in the Web UI, as Markdown. So it holds nothing personal, and no free text. */
export const summaryOf = ({ items, amount, currency }: Order) =>
  `Order of ${items.length} ${items.length === 1 ? 'item' : 'items'} for ${formatMoney(amount, currency)}`;
