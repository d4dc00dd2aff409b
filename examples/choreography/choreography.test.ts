import { afterAll, expect, test } from 'vitest';
import { startChoreography } from './shop.js';

const { order, publish, books, stop } = await startChoreography();
afterAll(stop);

test.each([
  [
    order('1041', 'headphones', 'Sofia'),
    'StockReserved OrderConfirmed',
    { payments: 'do', warehouse: 'do', delivery: 'do' },
  ],
  [
    order('1042', 'headphones', 'Varna'),
    'StockMissing PaymentRefunded OrderCancelled',
    { payments: 'do undo' },
  ],
  [
    order('1043', 'charger', 'Vidin'),
    'StockReserved CourierMissing StockReleased PaymentRefunded OrderCancelled',
    { payments: 'do undo', warehouse: 'do undo' },
  ],
])(
  'order $id ends as under the orchestrator, though every event arrives again',
  async (placed, later, expected) => {
    const events = await publish('OrderPlaced', placed);
    expect(events.join(' ')).toBe(`OrderPlaced PaymentCharged ${later}`);
    await Promise.all(events.map((event) => publish(event, placed)));
    expect(await books(placed.id)).toEqual(expected);
  },
);
