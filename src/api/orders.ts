import type { Client } from '@temporalio/client';
import { Router, type Request } from 'express';
import type { Config } from '../common/config.js';
import { jsonBody } from '../common/json-app.js';
import { log } from '../common/log.js';
import { invalidFields, Problem } from '../common/problems.js';
import { orderIdOf, sagaIdOf } from '../orders/names.js';
import { longestTryMs } from '../orders/sagas.js';
import { orderSchema, type Order } from '../orders/schema.js';
import { unservedFields } from '../orders/services.js';
import { hasEnded, type SagaClient, type SagaState } from '../saga/client/index.js';
import { allow } from './access.js';
import { summaryOf } from './summary.js';
import { Admission } from './admission.js';
import { listQuery, orderPath, resolution, retry, signature, type OrderPage } from './schemas.js';
import { LIST_MS, QUICKLY_MS, within } from './temporal-calls.js';

const MAX_WAIT_SECONDS = 300;
const UPDATE_MS = 5000;

const justStarted: SagaState = {
  status: 'pending',
  committed: false,
  finished: false,
  open: [],
  waiting: [],
  log: [],
};

export interface OrderRoutesOptions {
  config: Config;
  client: Client;
  sagas: SagaClient;
  /** Whether a worker shares the client's connection, and so can be handed an order's first task. */
  eager: boolean;
  /** Aborted when the API drains, which ends the waits. */
  draining: AbortSignal;
}

export function orderRoutes({ config, client, sagas, eager, draining }: OrderRoutesOptions) {
  const [shop, operator] = [allow('shop', config), allow('operator', config)];
  const quickly = <T>(work: () => Promise<T>) => within(client, QUICKLY_MS, work);
  const admission = new Admission(config.MAX_OPEN_ORDERS, () => quickly(() => sagas.countInFlight()));
  const idIn = (request: Request) => orderPath.parse(request.params).id;
  const exists = (id: string) => quickly(() => sagas.exists(sagaIdOf(id)));

  async function read(id: string) {
    const { state, args } = await quickly(() => sagas.describe(sagaIdOf(id)));
    return { id, ...state, input: args[0] };
  }

  /** Holding and resolving wait for a try that is running. The read first keeps an outage a quick 503. */
  async function afterTry(id: string, work: () => Promise<void>) {
    await read(id);
    await within(client, longestTryMs(config) + UPDATE_MS, work);
  }

  /** The order is accepted by now, so an outage during the wait is no error. */
  function wait({ id, email }: Order, timeoutMs: number) {
    // Only the mail comes after the commit. Without it, the end of the run says all.
    const options = { timeoutMs, checkEveryMs: email ? 500 : 5000, signal: draining };
    return within(client, timeoutMs + QUICKLY_MS, () => sagas.wait(sagaIdOf(id), options)).catch(
      () => undefined,
    );
  }

  return Router()
    .post('/orders', shop, jsonBody, async (request, response) => {
      const order = orderSchema.parse(request.body);
      const { id } = order;
      const unserved = unservedFields(order, config);
      if (unserved.length > 0 && !(await exists(id))) throw invalidFields(unserved);
      // A repeat of an accepted order adds no load, and must not be told that it was turned away.
      if (!(await admission.admit()) && !(await exists(id))) {
        throw new Problem(429, 'Too many orders are in flight. Ask again shortly', {
          headers: { 'retry-after': '1' },
        });
      }
      const options = { staticSummary: summaryOf(order), requestEagerStart: eager };
      const started = (await quickly(() => sagas.start(sagaIdOf(id), [order], options))) === 'started';
      if (started) log.info({ orderId: id }, 'Order accepted');

      const waitMs = waitAskedBy(request);
      const state =
        (waitMs > 0 ? await wait(order, waitMs) : undefined) ?? (started ? justStarted : await read(id));
      response.set('location', `/orders/${encodeURIComponent(id)}`);
      response.status(started ? (hasEnded(state) ? 201 : 202) : 200).json({ id, ...state, input: order });
    })

    .get('/orders', shop, async (request, response) => {
      const query = listQuery.parse(request.query);
      const page = await within(client, LIST_MS, () => sagas.list(query));
      const orders = page.sagas.map(({ id, status, startedAt, reason, since }) => ({
        id: orderIdOf(id),
        status,
        startedAt,
        reason,
        since,
      }));
      response.json({ orders, next: page.next ?? null } satisfies OrderPage);
    })

    .get('/orders/:id', shop, async (request, response) => {
      response.json(await read(idIn(request)));
    })

    .post('/orders/:id/cancel', shop, async (request, response) => {
      const id = idIn(request);
      const answer = await within(client, UPDATE_MS, () => sagas.cancel(sagaIdOf(id)));
      if (answer === 'committed') throw new Problem(409, 'The order has committed and cannot be cancelled');
      log.info({ orderId: id }, 'Order cancel accepted');
      response.status(202).json(await read(id));
    })

    .post('/orders/:id/retry', operator, jsonBody, async (request, response) => {
      const [id, asked] = [idIn(request), retry.parse(request.body ?? {})];
      await within(client, UPDATE_MS, () => sagas.retry(sagaIdOf(id), asked));
      response.status(202).json(await read(id));
    })

    .post('/orders/:id/hold', operator, jsonBody, async (request, response) => {
      const [id, signed] = [idIn(request), signature.parse(request.body ?? {})];
      await afterTry(id, () => sagas.hold(sagaIdOf(id), signed));
      response.status(202).json(await read(id));
    })

    .post('/orders/:id/resolve', operator, jsonBody, async (request, response) => {
      const [id, settled] = [idIn(request), resolution.parse(request.body)];
      await afterTry(id, () => sagas.resolve(sagaIdOf(id), settled));
      response.json(await read(id));
    });
}

/** RFC 7240: `Prefer: respond-async, wait=10`. */
function waitAskedBy(request: Request) {
  const seconds = /(?:^|[,;])\s*wait\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(request.get('prefer') ?? '')?.[1];
  return Math.round(Math.min(Number(seconds ?? 0), MAX_WAIT_SECONDS) * 1000);
}
