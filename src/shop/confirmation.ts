import { formatMoney } from './money.js';
import type { Order } from './order.js';

/** A buyer's text must not be able to pass for a line of ours. */
const oneLine = (text: string) => text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' ');

/** The confirmation, in plain text so that nothing a buyer typed can become markup. */
export function confirmationOf({ id, items, amount, currency, address }: Order) {
  const lines = items.map(({ quantity, name, sku, unitAmount }) => {
    const price = unitAmount === undefined ? '' : `: ${formatMoney(quantity * unitAmount, currency)}`;
    return `${quantity} × ${name ?? sku ?? 'item'}${price}`;
  });
  const text = [
    address?.name ? `Hello ${address.name},` : 'Hello,',
    '',
    `Your order ${id} is confirmed.`,
    '',
    ...lines,
    '',
    `Total: ${formatMoney(amount, currency)}`,
  ];
  return { subject: oneLine(`Your order ${id} is confirmed`), text: `${text.map(oneLine).join('\n')}\n` };
}
