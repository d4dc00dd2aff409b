import type { Order } from './schema.js';

export const isStocked = (line: { stocked?: boolean }) => line.stocked !== false;

/** Which steps an order takes. One is skipped only because the order says so, never for a forgotten field. */
export const stepsNeededBy = (order: Order) => ({
  charge: order.amount !== 0 && order.payment !== 'external',
  reserve: order.items.some(isStocked),
  points: !!order.loyaltyCard,
  book: order.delivery !== 'none',
  notify: !!order.email,
});
