// A fake of Stripe's HTTP API. It misbehaves only as Stripe's docs say that Stripe does: network faults are the proxy's.
import { once } from 'node:events';
import express from 'express';
import { Account } from './account.js';
import { ApiError } from './errors.js';
import { answerTo, Keys } from './keys.js';

/** Newest first. */
function pageOf(objects: Map<string, object>, { limit = 10, starting_after, created, payment_intent }) {
  if (limit > 100) throw new ApiError(400, 'limit must be at most 100');
  const all = [...objects.values()].reverse();
  const rest = all
    .slice(all.findIndex(({ id }) => id === starting_after) + 1)
    .filter((object) => object.created >= Number(created?.gte ?? 0))
    .filter((object) => !payment_intent || object.payment_intent === payment_intent);
  return { object: 'list', data: rest.slice(0, Number(limit)), has_more: rest.length > limit };
}

export async function startFake({ key = 'sk_test_madeUp', settlesAfterMs = undefined } = {}) {
  const [account, keys] = [new Account(settlesAfterMs), new Keys()];
  let admitted: number[] = [];

  function admit(request) {
    const given = request.get('authorization')?.replace('Bearer ', '');
    if (given !== key) throw new ApiError(401, `Invalid API Key provided: ${given}`);
    admitted = admitted.filter((at) => at > Date.now() - 1000);
    if (admitted.length >= fake.requestsPerSecond)
      throw new ApiError(429, 'Too many requests', { code: 'rate_limit' });
    admitted.push(Date.now());
  }

  const serve = (act) => async (request, response) => {
    const params = { ...request.query, ...request.body };
    const idempotencyKey = request.method === 'POST' && request.get('idempotency-key');
    async function work() {
      await fake.beforeWork(idempotencyKey);
      return { status: 200, json: JSON.stringify(act(params, request.params.id)) };
    }
    async function answer() {
      admit(request);
      return idempotencyKey ? keys.once(idempotencyKey, { path: request.path, params }, work) : work();
    }
    const { status, headers = {}, json } = await answer().catch(answerTo);
    response.status(status).set(headers).type('json').send(json);
  };

  const routes = {
    'get /v1/payment_methods/:id': (_, id) => account.method(id),
    'post /v1/payment_intents': (params) => account.create(params),
    'get /v1/payment_intents': (params) => pageOf(account.intents, params),
    'get /v1/payment_intents/:id': (_, id) => account.intent(id),
    'post /v1/payment_intents/:id/confirm': (params, id) => account.confirm(id, params),
    'post /v1/payment_intents/:id/capture': (_, id) => account.capture(id),
    'post /v1/payment_intents/:id/cancel': (params, id) => account.cancel(id, params),
    'post /v1/refunds': (params) => account.createRefund(params),
    'get /v1/refunds': (params) => pageOf(account.refunds, params),
    'get /v1/refunds/:id': (_, id) => account.refund(id),
  };
  const app = express()
    .set('query parser', 'extended')
    .use(express.urlencoded({ extended: true }));
  for (const [route, act] of Object.entries(routes)) {
    const [method, path] = route.split(' ');
    app[method](path, serve(act));
  }
  const server = app.listen(0, '127.0.0.1');
  server.keepAliveTimeout = 65_000;
  await once(server, 'listening');

  const fake = {
    ...{ key, account, keys, url: `http://127.0.0.1:${server.address().port}` },
    requestsPerSecond: Infinity,
    /** A test may make a request take its time here, or break with a 500. */
    beforeWork: async (_key) => {},
    close: () => server.close().closeAllConnections(),
  };
  return fake;
}
