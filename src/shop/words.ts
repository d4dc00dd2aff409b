// What the console says of an order.
import type { About } from '../saga/client/index.js';
import { formatMoney } from './money.js';
import type { Order } from './order.js';

export const labels = {
  intent: { do: 'prepare payment' },
  authorize: { do: 'authorize payment', undo: 'release or refund' },
  capture: { do: 'capture payment' },
  reserve: { do: 'reserve stock', undo: 'release stock' },
  points: { do: 'award points' },
  book: { do: 'book courier', undo: 'cancel courier' },
  notify: { do: 'send mail' },
};

const joined = (parts: (string | undefined)[], separator = ', ') =>
  parts.filter(Boolean).join(separator) || undefined;

export function aboutOrder({ items, amount, currency, address = {}, email, loyaltyCard }: Order): About {
  const { name, company, street, street2, postalCode, city, region, country, phone } = address;
  const lines = items.slice(0, 10).map((line) => `${line.quantity} × ${line.name ?? line.sku ?? 'item'}`);
  return {
    who: name ?? company ?? email,
    amount: formatMoney(amount, currency),
    details: {
      'E-mail': email,
      Phone: phone,
      Address: joined([company, street, street2, joined([postalCode, city], ' '), region, country]),
      Items: joined([
        ...lines,
        items.length > lines.length ? `and ${items.length - lines.length} more` : undefined,
      ]),
      'Loyalty card': loyaltyCard,
    },
  };
}
