import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { anOrder, apiAt, story, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';

const WEBHOOK_SECRET = randomBytes(24).toString('base64');
const PAYMENTS_TOKEN = 'sk_of_the_payments_service';
const WEB_UI_URL = 'http://localhost:8233';
const shop = useShop(
  {
    API_TOKEN: 'of-the-shop',
    OPERATOR_TOKEN: 'of-an-operator',
    PAYMENTS_TOKEN,
    WEBHOOK_SECRET,
    WEB_UI_URL,
    SAGA_MODE: 'express',
  },
  { durable: true },
);

async function restart(settings) {
  await shop.programs.start.stop();
  await shop.launch('start', settings);
}

async function storedByTemporal() {
  const files = ['temporal.db', 'temporal.db-wal'].map((name) =>
    readFile(join(shop.env.DATA_DIR, name), 'latin1'),
  );
  return (await Promise.all(files)).join('');
}

test("the shop's token places, reads and cancels, but cannot retry, hold or resolve", async () => {
  const order = anOrder();
  const statuses = async (token) => {
    const api = apiAt(shop.url, token);
    const answers = [
      await api.place(order, 30),
      await api.call('GET', '/orders'),
      await api.call('GET', '/metrics'),
    ];
    for (const action of ['cancel', 'retry', 'hold', 'resolve'])
      answers.push(await api.act(order.id, action));
    return answers.map(({ status }) => status);
  };
  expect(await statuses(undefined)).toEqual(Array(7).fill(401));
  expect(await statuses('a-guess')).toEqual(Array(7).fill(401));
  expect(await statuses('of-the-shop')).toEqual([201, 200, 200, 409, 403, 403, 403]);
  expect(await statuses('of-an-operator')).toEqual([200, 200, 200, 409, 202, 409, 400]);
  expect((await apiAt(shop.url).call('GET', '/readyz')).status).toBe(200);
});

test("a service's credential goes to it alone, and enters neither history nor logs", async () => {
  const order = anOrder();
  shop.wire.on(order.id, 'charge', ({ nth, headers, forward }) =>
    nth === 1 ? { status: 500, body: { detail: `cannot use ${headers.authorization}` } } : forward(),
  );
  await shop.run(order);
  const credentials = ['charge', 'reserve'].map(
    (name) => shop.wire.calls(order.id, name)[0].headers.authorization,
  );
  expect(credentials).toEqual([`Bearer ${PAYMENTS_TOKEN}`, undefined]);
  expect((await storedByTemporal()) + shop.programs.start.output).not.toContain(PAYMENTS_TOKEN);
});

test('metrics count outcomes, step times, retries and orders that wait', async () => {
  const order = anOrder(toVidin);
  shop.wire.on(order.id, 'refund', () => failure);
  await shop.place(order);
  const metrics = await until(
    async () => (await shop.call('GET', '/metrics')).body,
    (text) => text.includes('orders_needing_attention 1'),
  );
  // Each metric that an alert rule reads must exist.
  const rules = await readFile('deploy/alerts.yml', 'utf8');
  for (const name of rules.match(/\b(saga|orders)_\w+/g))
    expect(metrics).toMatch(new RegExp(`^${name}[ {]`, 'm'));
  expect(metrics).toMatch(/^saga_outcomes_total\{.*status="confirmed".*\} 2$/m);
  expect(metrics).toMatch(/^saga_step_retries_total\{action="undo".*step="charge"/m);
  expect(metrics).toMatch(/^temporal_request/m);
  shop.wire.heal(order.id, 'refund');
  await shop.finishes(order.id);
});

test('outcome events cost nothing when no webhook is set, and are signed and repeated when one is', async () => {
  const eventsRaisedBy = async ({ id }) =>
    (await shop.handle(id).fetchHistory()).events.filter(
      (event) => event.childWorkflowExecutionStartedEventAttributes,
    ).length;
  expect(await eventsRaisedBy(await shop.run(anOrder()))).toBe(0);
  await restart({ EVENT_WEBHOOK_URL: `${shop.wire.url}/events` });
  const [confirmed, cancelled] = [anOrder(), anOrder(toVidin)];
  shop.wire.on(cancelled.id, 'events', ({ nth, forward }) => (nth === 1 ? failure : forward()));
  await Promise.all([shop.run(confirmed), shop.run(cancelled)]);

  await until(() => shop.wire.calls(undefined, 'events').length === 3);
  const received = ({ id }) =>
    shop.wire
      .calls(id, 'events')
      .map(({ raw, headers }) => new Webhook(WEBHOOK_SECRET).verify(raw, headers).type);
  expect([received(confirmed), received(cancelled)]).toEqual([
    ['order.confirmed'],
    ['order.cancelled', 'order.cancelled'],
  ]);
  expect(await eventsRaisedBy(confirmed)).toBe(1);
});

test('with a key, nothing personal is stored, and orders from before it or under the previous key still read', async () => {
  const [first, second] = ['first', 'second'].map((id) => `${id}:${randomBytes(32).toString('base64')}`);
  const place = async (name) => {
    const order = anOrder({
      address: { city: `${name}ville`, street: `${name} street` },
      email: `${name}@example.com`,
    });
    shop.wire.on(order.id, 'book', ({ nth }) =>
      nth < 3
        ? { status: 500, body: { detail: `lost in ${name}ville` } }
        : { status: 422, body: { code: 'no_courier', detail: `not to ${name}ville` } },
    );
    return shop.run(order);
  };
  const plain = await place('Plain');
  await restart({ ENCRYPTION_KEYS: first });
  const underFirst = await place('Hidden');
  await restart({ ENCRYPTION_KEYS: `${second}, ${first}` });
  const underSecond = await place('Secret');

  for (const state of [plain, underFirst, underSecond]) expect(await shop.read(state.id)).toEqual(state);
  expect([story(underFirst), underFirst.reason.detail]).toEqual([story(plain), 'not to Hiddenville']);
  const stored = await storedByTemporal();
  expect(stored).toContain('Plain@example.com');
  expect(stored).not.toMatch(/(Hidden|Secret)(ville| street|@)/);
});

test('the codec opens only to operators', async () => {
  const { id } = await shop.run(anOrder({ email: 'Secret@example.com' }));
  const { events } = await shop.handle(id).fetchHistory();
  const { input } = events[0].workflowExecutionStartedEventAttributes.toJSON();
  const decode = (token, headers = {}) =>
    apiAt(shop.url, token).call('POST', '/codec/decode', input, headers);

  const { payloads } = (await decode('of-an-operator')).body;
  expect(JSON.parse(atob(payloads[0].data)).email).toBe('Secret@example.com');
  const cookie = (await shop.call('POST', '/codec/session')).headers.get('set-cookie').split(';')[0];
  const answers = await Promise.all([
    decode(undefined, { cookie, origin: WEB_UI_URL }),
    decode(undefined, { cookie, origin: 'http://localhost:9999' }),
    decode(undefined, { cookie: cookie.replace(/=\d/, '=9'), origin: WEB_UI_URL }),
    decode('of-the-shop'),
    apiAt(shop.url, 'of-the-shop').call('POST', '/codec/session'),
  ]);
  expect(answers.map(({ status }) => status)).toEqual([200, 401, 401, 401, 403]);
});
