import { createServer } from 'node:http2';
import { setInterval } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { outagesIn } from '../../src/saga/http/overview.js';
import { openFrontDoor } from '../support/front-door.js';
import { freePorts } from '../support/orders.js';
import { anOrder, apiAt } from '../support/shop.js';
import { stuckOrder } from '../support/stuck.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';

const shop = useShop({ OPERATOR_TOKEN: 'of-the-tests', OPERATOR_TOKENS: 'clerk:of-the-clerk' });

test('five pages that poll the overview cost at most one list or count call a second', async ({
  onTestFinished,
}) => {
  await Promise.all([stuckOrder(shop), shop.run(anOrder())]);
  let calls = 0;
  const door = await openFrontDoor(createServer(), shop.temporal.address, (headers) => {
    if (/\/(List|Count)Workflow/.test(headers[':path'])) calls++;
  });
  const { PORT } = await freePorts();
  const program = await shop.launch('api', { PORT, TEMPORAL_ADDRESS: door.address });
  onTestFinished(() => program.stop('SIGKILL').then(door.close));
  const api = apiAt(`http://127.0.0.1:${PORT}`, 'of-the-clerk');
  const read = async () => (await api.call('GET', '/console/data/orders/overview')).body;
  const first = await until(read, ({ counts, recent }) => recent && Object.keys(counts).length === 6);

  const [before, began] = [calls, Date.now()];
  const added = await stuckOrder(shop);
  // The first load is paid off before anything is read again, so the seconds that count come after that.
  const start = await until(read, ({ at }) => at !== first.at).then(() => ({ calls, at: Date.now() }));
  for await (const pages of setInterval(100, 5)) {
    await Promise.all(Array.from({ length: pages }, read));
    if (Date.now() - start.at > 6000) break;
  }
  // One reading may be two calls, which the next second pays for.
  expect(calls - start.calls).toBeLessThanOrEqual((Date.now() - start.at) / 1000 + 2);
  expect(calls - before).toBeLessThanOrEqual((Date.now() - began) / 1000);
  expect(calls).toBeGreaterThan(start.calls);
  await until(read, ({ groups }) => groups[0]?.rows.some(({ id }) => id === added));
});

test('an outage takes three sagas of which one still moves, or one that is held back', () => {
  const failing = { step: 'book', action: 'do' };
  const [retrying, stuck] = ['pending', 'needs_attention'].map((status) => ({ status, failing }));
  const undoing = { status: 'compensating', failing: { step: 'book', action: 'undo' } };
  expect(outagesIn([retrying, retrying, undoing, { ...stuck, held: true }], false)).toEqual([]);
  expect(outagesIn([stuck, stuck, stuck], false)).toEqual([]);
  expect(outagesIn([retrying, stuck, stuck], true)).toEqual([
    { ...failing, retrying: 1, heldBack: 0, stuck: 2, atLeast: true },
  ]);
  expect(outagesIn([{ ...retrying, heldBack: true }], false)).toMatchObject([{ retrying: 0, heldBack: 1 }]);
});

test("a named operator's token signs the log, whatever the request says", async () => {
  const id = await stuckOrder(shop);
  const { body } = await apiAt(shop.url, 'of-the-clerk').act(id, 'hold', { by: 'supervisor' });
  expect(body.log.at(-1).interventions).toMatchObject([{ action: 'hold', by: 'clerk' }]);
});

describe('of two actions that are sent at once on the same version, one is refused', () => {
  const bodies = {
    retry: {},
    hold: {},
    resolve: { step: 'charge', by: 'clerk', note: 'refunded at the till' },
  };

  async function race(actions) {
    const id = await stuckOrder(shop);
    const ifVersion = (await shop.call('GET', `/orders/${id}`)).headers.get('saga-version');
    shop.wire.heal(id, 'refund');
    const answers = await Promise.all(
      actions.map((action) => shop.act(id, action, { ...bodies[action], ifVersion })),
    );
    const winners = actions.filter((_, index) => answers[index].status < 300);
    expect(winners).toHaveLength(1);
    expect(answers.find(({ status }) => status >= 300).status).toBe(409);

    const { log } = await (winners[0] === 'hold' ? shop.read(id) : shop.finishes(id));
    expect(log.at(-1).interventions.map(({ action }) => action)).toEqual(winners);
    const isRetried = winners[0] === 'retry';
    expect(shop.wire.calls(id, 'refund')).toHaveLength(isRetried ? 2 : 1);
    expect((await shop.books(id)).payments).toBe(isRetried ? 'do undo' : 'do');
  }

  // Whether both reach the run in one workflow task is chance, so each pair is sent several times.
  test.for(['retry retry', 'retry resolve', 'resolve retry', 'retry hold', 'hold retry', 'resolve resolve'])(
    '%s',
    async (pair) => {
      await Promise.all(Array.from({ length: 6 }, () => race(pair.split(' '))));
    },
  );
});

describe('the examples in the OpenAPI file', () => {
  const document = async () => (await shop.call('GET', '/openapi.json')).body;
  const valuesOf = ({ examples = {} }) => Object.values(examples).map(({ value }) => value);

  test('fit their schemas', async () => {
    const { paths, components } = await document();
    const contents = Object.values(paths)
      .flatMap(Object.values)
      .flatMap(({ requestBody, responses }) => [requestBody, ...Object.values(responses)])
      .flatMap((part) => Object.values(part?.content ?? {}));
    expect(contents.length).toBeGreaterThan(30);
    for (const content of contents) {
      const { $ref } = content.schema;
      const schema = z.fromJSONSchema(components.schemas[$ref.split('/').at(-1)]);
      expect(valuesOf(content), $ref).not.toEqual([]);
      for (const value of valuesOf(content)) expect(schema.safeParse(value).error, $ref).toBeUndefined();
    }
  });

  test('work when they are sent', async () => {
    const { paths } = await document();
    const bodiesFor = (path) => valuesOf(paths[path].post.requestBody.content['application/json']);
    const exampleId = (operation) => operation.parameters[0].example;
    async function send(action, id?) {
      const path = `/orders/{id}/${action}`;
      return (await shop.act(id ?? exampleId(paths[path].post), action, bodiesFor(path)[0])).status;
    }
    for (const order of bodiesFor('/orders')) expect((await shop.place(order)).status).toBe(202);
    expect((await shop.finishes(exampleId(paths['/orders/{id}'].get))).status).toBe('confirmed');
    expect([await send('deliver'), await send('cancel')]).toEqual([202, 202]);

    // These are for an order that is stuck, which no example can bring about.
    const id = await stuckOrder(shop);
    expect([await send('retry', id), await send('hold', id), await send('resolve', id)]).toEqual([
      202, 202, 200,
    ]);
  });
});
