import { Router } from 'express';
import { sql, type Transaction } from 'kysely';
import { z } from 'zod';
import { Refusal } from '../saga/service/index.js';
import type { Tables } from './database.js';
import { defineService } from './service.js';

const firstStock = { headphones: 1, charger: 5, speaker: 2, mug: 1_000_000 };

const item = z.object({ sku: z.string(), quantity: z.int().positive() });

/** Changes the stock of all items in one statement, and returns the SKUs that had enough. */
async function move(trx: Transaction<Tables>, items: z.infer<typeof item>[], sign: 1 | -1) {
  const { rows } = await sql<{ sku: string }>`
    update stock set quantity = quantity + moved.change
    from (select value ->> 'sku' as sku, ${sign} * sum(value ->> 'quantity') as change
          from json_each(${JSON.stringify(items)}) group by 1) as moved
    where stock.sku = moved.sku and quantity + moved.change >= 0
    returning sku`.execute(trx);
  return new Set(rows.map(({ sku }) => sku));
}

export const warehouse = defineService({
  request: z.object({ items: z.array(item) }),
  async do({ items }, trx) {
    const taken = await move(trx, items, -1);
    const missing = items.find(({ sku }) => !taken.has(sku));
    if (missing) throw new Refusal('out_of_stock', `not enough ${missing.sku} in stock`);
    return { items };
  },
  async undo({ items }, trx) {
    await move(trx, items, 1);
    return { items };
  },

  async setUp(db) {
    await sql`create table if not exists stock (sku text primary key, quantity integer not null)`.execute(db);
    const rows = Object.entries(firstStock).map(([sku, quantity]) => ({ sku, quantity }));
    await db.insertInto('stock').orIgnore().values(rows).execute();

    return Router()
      .get('/stock', async (_request, response) => {
        const stock = await db.selectFrom('stock').selectAll().execute();
        response.json(Object.fromEntries(stock.map(({ sku, quantity }) => [sku, quantity])));
      })
      .put('/stock/:sku', async ({ params: { sku }, body }, response) => {
        const { quantity } = z.strictObject({ quantity: z.int().nonnegative() }).parse(body);
        await db.insertInto('stock').orReplace().values({ sku, quantity }).execute();
        response.json({ sku, quantity });
      });
  },
});
