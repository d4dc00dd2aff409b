// The network between the adapter and Stripe, be that the fake, a test server or the real one.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { request as send } from 'undici';
import { connectionsTo } from '../../../src/saga/service/index.js';
import { LOST } from '../../support/wire.js';

/** Every kind of request that the adapter sends. */
export const kinds = {
  'GET /v1/payment_methods/:id': 'read method',
  'POST /v1/payment_intents': 'create',
  'GET /v1/payment_intents': 'list intents',
  'GET /v1/payment_intents/:id': 'read',
  'POST /v1/payment_intents/:id/confirm': 'confirm',
  'POST /v1/payment_intents/:id/capture': 'capture',
  'POST /v1/payment_intents/:id/cancel': 'cancel',
  'POST /v1/refunds': 'refund',
  'GET /v1/refunds': 'list refunds',
};

const only = (headers, names: RegExp) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => names.test(name)));

export async function startProxy(target: string) {
  const dispatcher = connectionsTo(target);
  const [calls, rules, orderOfIntent] = [[], new Map(), new Map()];

  async function callOf(request) {
    const { method, url: path } = request;
    const body = await text(request).catch(() => '');
    const { pathname, search } = new URL(path, target);
    const params = new URLSearchParams(body || search);
    const route = `${method} ${pathname.replace(/^(\/v1\/\w+)\/[^/]+/, '$1/:id')}`;
    const intentId = params.get('payment_intent') ?? pathname.split('/')[3];
    const orderId = params.get('metadata[order_id]') ?? orderOfIntent.get(intentId);
    const headers = only(request.headers, /^(authorization|content-type|idempotency-key|stripe-version)$/);
    return { kind: kinds[route] ?? route, orderId, method, path, headers, body };
  }

  async function forward(call, changes = {}) {
    const { method, path, headers, body } = { ...call, ...changes };
    const response = await send(new URL(path, target), {
      method,
      headers,
      body: body || undefined,
      dispatcher,
    });
    const answer = {
      status: (call.status = response.statusCode),
      headers: only(response.headers, /^(idempotent-replayed|stripe-should-retry|request-id)$/),
      body: await response.body.json(),
    };
    if (call.kind === 'create' && answer.body.id) orderOfIntent.set(answer.body.id, call.orderId);
    return answer;
  }

  const server = createServer(async (request, response) => {
    const call = await callOf(request);
    calls.push(call);
    const rule =
      rules.get(`${call.orderId} ${call.kind}`) ?? rules.get(`* ${call.kind}`) ?? (() => forward(call));
    const nth = proxy.calls(call.orderId, call.kind).length;
    const answer = await (async () =>
      rule({ ...call, nth, forward: (changes) => forward(call, changes) }))().catch(() => LOST);
    if (answer === LOST) return response.destroy();
    response
      .writeHead(answer.status, { 'content-type': 'application/json', ...answer.headers })
      .end(JSON.stringify(answer.body));
  });
  server.keepAliveTimeout = 65_000;
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    calls: (orderId?, kind?) =>
      calls.filter((call) => (!orderId || call.orderId === orderId) && (!kind || call.kind === kind)),
    /** From now on `rule` answers this kind of request. `*` is any order. */
    on: (orderId, kind, rule) => rules.set(`${orderId} ${kind}`, rule),
    heal: (orderId, kind) => rules.delete(`${orderId} ${kind}`),
    close: () => server.close().closeAllConnections(),
  };
  return proxy;
}
