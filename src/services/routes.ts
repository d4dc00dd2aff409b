import { Router, type Request } from 'express';
import type { Kysely, Transaction } from 'kysely';
import { z } from 'zod';
import { Problem } from '../saga/http/index.js';
import { doOnce, STARTED_AT_HEADER, undoOnce } from '../saga/service/index.js';
import { endpoints, type ServiceName } from '../shop/endpoints.js';
import type { Tables } from './database.js';
import type { Faults } from './faults.js';
import type { Service } from './service.js';

const ofOrder = z.object({ orderId: z.string() });
const pageQuery = z.object({
  orderId: z.string().optional(),
  cursor: z.coerce.number().int().default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(1000),
});

const callerOf = (request: Request) => ({ sagaStartedAt: request.get(STARTED_AT_HEADER) });

/** The protocol, for any service: its do, its undo and its books. */
export function protocolRoutes(name: ServiceName, service: Service, db: Kysely<Tables>, faults: Faults) {
  const { path, undo } = endpoints[name];
  const router = Router();

  async function enter(
    trx: Transaction<Tables>,
    action: 'do' | 'undo',
    key: string,
    orderId: string,
    data: object,
  ) {
    const { insertId } = await trx
      .insertInto('entries')
      .values({ key, order_id: orderId, action, at: new Date().toISOString(), data: JSON.stringify(data) })
      .executeTakeFirstOrThrow();
    return { id: `${name}-${insertId}`, ...data };
  }

  router.post(`/${path}`, async (request, response) => {
    const key = request.get('idempotency-key');
    if (!key) throw new Problem(400, 'The Idempotency-Key header is missing');
    const { orderId } = ofOrder.parse(request.body);
    const fields = service.request.parse(request.body);
    const leftMs =
      Date.parse(callerOf(request).sagaStartedAt ?? '') + (service.takesMs?.(fields) || NaN) - Date.now();
    if (leftMs > 0)
      return void response
        .status(202)
        .set('retry-after', `${Math.min(Math.ceil(leftMs / 1000), 60)}`)
        .json({ status: 'processing' });
    await faults.answer('do', orderId, response, (refusal) =>
      db.transaction().execute((trx) =>
        doOnce(
          trx,
          key,
          request.body,
          async () => {
            if (refusal) throw refusal;
            return enter(trx, 'do', key, orderId, await service.do(fields, trx));
          },
          callerOf(request),
        ),
      ),
    );
  });

  if (undo) {
    router.post(`/${path}/:key/${undo}`, async (request, response) => {
      const { key } = request.params;
      const { orderId } = ofOrder.parse(request.body);
      await faults.answer('undo', orderId, response, () =>
        db
          .transaction()
          .execute((trx) =>
            undoOnce(
              trx,
              key,
              async (done: object) => enter(trx, 'undo', key, orderId, await service.undo!(done, trx)),
              callerOf(request),
            ),
          ),
      );
    });
  }

  router.get(`/${path}`, async (request, response) => {
    const { orderId, cursor, limit } = pageQuery.parse(request.query);
    const all = db.selectFrom('entries').selectAll().where('id', '>', cursor).orderBy('id').limit(limit);
    const rows = await (orderId === undefined ? all : all.where('order_id', '=', orderId)).execute();
    response.json({
      entries: rows.map(({ id, order_id, data, ...row }) => ({
        id: `${name}-${id}`,
        orderId: order_id,
        ...row,
        ...JSON.parse(data),
      })),
      next: rows.length === limit ? String(rows.at(-1)?.id) : null,
    });
  });
  return router;
}
