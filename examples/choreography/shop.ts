import { Refusal } from 'temporal-saga/worker';

export interface Order {
  id: string;
  sku: string;
  city: string;
}

/** A service in memory. It acts once for an order however often it is asked, since events arrive at least once. */
function service(effect?: (order: Order) => Refusal | void, revert?: (order: Order) => void) {
  const answers = new Map<string, Refusal | void>();
  const books = new Map<string, 'do' | 'do undo'>();
  return {
    books,
    async do(order: Order) {
      if (!answers.has(order.id)) answers.set(order.id, effect?.(order));
      const refusal = answers.get(order.id);
      if (refusal) throw refusal;
      books.set(order.id, 'do');
    },
    async undo(order: Order) {
      // Otherwise a late repeat of the do would leave an effect that nobody takes back.
      answers.set(order.id, new Refusal('undone'));
      if (books.get(order.id) !== 'do') return;
      revert?.(order);
      books.set(order.id, 'do undo');
    },
  };
}

export const stock = new Map(Object.entries({ headphones: 1, charger: 5, speaker: 2 }));
const left = (sku: string) => stock.get(sku) ?? 0;

const payments = service();
const warehouse = service(
  ({ sku }) => (left(sku) > 0 ? void stock.set(sku, left(sku) - 1) : new Refusal('out_of_stock')),
  ({ sku }) => stock.set(sku, left(sku) + 1),
);
const delivery = service(({ city }) => (city === 'Vidin' ? new Refusal('no_courier') : undefined));

export const activities = {
  charge: payments.do,
  refund: payments.undo,
  reserve: warehouse.do,
  release: warehouse.undo,
  book: delivery.do,
};

export const booksOf = (id: string) => ({
  payments: payments.books.get(id),
  warehouse: warehouse.books.get(id),
  delivery: delivery.books.get(id),
});
