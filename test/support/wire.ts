import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { request as send } from 'undici';
import { endpoints } from '../../src/shop/endpoints.js';
import { gate } from './until.js';

export const LOST = Symbol('no reply');
export const failure = { status: 500, body: { detail: 'out of order' } };

/** Takes effect, and the reply is lost. */
export const loseReply = async ({ forward }) => (await forward(), LOST);

/**
 * The network between the worker and the services, and the far end of the webhooks. Calls are named by
 * their step (`charge`), their undo (`refund`), or their webhook (`alerts`, `events`).
 */
export async function startWire(services, { record = true } = {}) {
  const calls = [];
  const rules = new Map();

  const server = createServer(async (request, response) => {
    const [, service, path] = /^\/(\w+)(.*)/.exec(request.url);
    const raw = await text(request).catch(() => '');
    const body = raw ? JSON.parse(raw) : {};
    const endpoint = endpoints[service];
    const isUndo = request.headers['idempotency-key']?.endsWith(':undo');
    const name =
      request.method === 'GET' ? `list ${service}` : endpoint ? endpoint[isUndo ? 'undo' : 'step'] : service;
    const call = { name, orderId: body.orderId, body, raw, path, headers: request.headers, at: Date.now() };
    if (record) calls.push(call);

    async function forward() {
      if (!endpoint) return { status: 200, body: {} };
      const headers = Object.fromEntries(
        ['idempotency-key', 'saga-started-at'].map((name) => [name, request.headers[name]]),
      );
      const answer = await send(services[service].base + path, {
        method: request.method,
        headers,
        body: raw || undefined,
      });
      return { status: answer.statusCode, body: await answer.body.json() };
    }
    const rule =
      rules.get(`${body.orderId} ${name}`) ?? rules.get(`* ${name}`) ?? rules.get('* *') ?? forward;
    const nth = record ? wire.calls(body.orderId, name).length : undefined;
    const answer = await (async () => rule({ ...call, forward, nth }))().catch(() => LOST);
    if (answer === LOST) return response.destroy();
    response.writeHead(answer.status, answer.headers).end(answer.raw ?? JSON.stringify(answer.body));
  });
  server.keepAliveTimeout = 65_000;
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');

  const wire = {
    url: `http://127.0.0.1:${server.address().port}`,
    calls: (orderId?, name?) =>
      calls.filter(
        (call) => (orderId === undefined || call.orderId === orderId) && (!name || call.name === name),
      ),
    /** From now on `rule` answers this call. `*` is any order, or any call. */
    on: (orderId, name, rule) => rules.set(`${orderId} ${name}`, rule),
    heal: (orderId, name) => rules.delete(`${orderId} ${name}`),
    /** Holds this call, before or after its effect, until `release`. */
    pause(orderId, name, moment = 'before') {
      const [arrival, departure] = [gate(), gate()];
      wire.on(orderId, name, async ({ forward }) => {
        const answer = moment === 'after' ? await forward() : undefined;
        arrival.open();
        await departure.opened;
        return answer ?? forward();
      });
      return { reached: arrival.opened, release: () => (wire.heal(orderId, name), departure.open()) };
    },
    close: () => server.close().closeAllConnections(),
  };
  return wire;
}
