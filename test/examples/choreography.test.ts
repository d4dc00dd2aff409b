import { afterAll, expect, test } from 'vitest';
import { activities, booksOf, stock } from '../../examples/choreography/shop.js';
import { startExample, taskQueue, workflowsOf } from './worker.js';

const { client, stop } = await startExample(workflowsOf('choreography'), activities);
afterAll(stop);

const order = (id, sku, city) => ({ id, sku, city });
/** Resolves to the chain of events that followed. */
const publish = (event, placed) =>
  client.workflow.execute(event, { workflowId: crypto.randomUUID(), taskQueue, args: [placed] });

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
    expect(booksOf(placed.id)).toEqual(expected);
    expect(Object.fromEntries(stock)).toEqual({ headphones: 0, charger: 5, speaker: 2 });
  },
);
