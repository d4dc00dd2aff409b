import { describe, expect, test } from 'vitest';
import { orderSagas } from '../support/orders.js';
import { anOrder, expire, modes, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';

const byHand = (step, more = {}) => ({ step, by: 'clerk', note: 'settled by phone', ...more });
const conflict = () => ({ status: 409, body: { code: 'key_conflict' } });
const refusal = () => ({ status: 422, body: { code: 'too_old' } });

describe.each(modes)('operators in %s mode', (SAGA_MODE) => {
  const shop = useShop({ SAGA_MODE, WATCHDOG_INTERVAL_MS: '1000', STEP_TIMEOUT_MS: '6000' });
  const reads = (id, done) => until(() => shop.read(id), done, 20_000);
  const ends = (id) => reads(id, ({ finished }) => finished);

  async function stuckAt(call, rule, changes = {}) {
    const order = anOrder(changes);
    shop.wire.on(order.id, call, rule);
    await shop.place(order);
    return shop.reaches(order.id, 'needs_attention');
  }

  describe.concurrent('a hold', () => {
    test.each([
      ['done', { payments: 'do', delivery: 'do', mail: 'do' }],
      ['refused', { payments: 'do undo' }],
    ])('ends when its key_conflict is resolved as %s', async (outcome, books) => {
      const { id } = await stuckAt('reserve', conflict, { email: 'ana@example.com' });
      await shop.act(id, 'hold');
      await shop.act(id, 'resolve', byHand('reserve', { outcome }));
      await ends(id);
      expect(await shop.books(id)).toEqual(books);
    });

    test('outlasts a terminate, and the resolve is recorded', async () => {
      const { id } = await stuckAt('refund', () => failure, toVidin);
      await shop.act(id, 'hold');
      shop.wire.heal(id, 'refund');
      await shop.handle(id).terminate();
      expect((await shop.act(id, 'resolve', byHand('charge'))).status).toBe(200);
      expect((await ends(id)).status).toBe('cancelled');
      expect((await shop.books(id)).payments).toBe('do');
    });

    test.each([
      ['an undo', 'refund', toVidin, () => {}],
      ['a step that a cancel waits for', 'book', {}, (id) => shop.act(id, 'cancel')],
    ])('shows as held only when %s has ended', async (_, call, changes, prepare) => {
      const order = anOrder(changes);
      const { release } = shop.wire.pause(order.id, call);
      await shop.place(order);
      await reads(
        order.id,
        ({ log }) => log.at(-1)?.outcome === 'running' && shop.wire.calls(order.id, call).length > 0,
      );
      await prepare(order.id);
      const holding = shop.act(order.id, 'hold');
      const state = await reads(order.id, ({ held, holding }) => held ?? holding);
      release();
      expect([state.held, state.holding]).toEqual([undefined, true]);
      expect((await holding).body.holding).toBeUndefined();
    });

    test('of a terminated order waits out the call that was running', async () => {
      const order = anOrder(toVidin);
      const { reached, release } = shop.wire.pause(order.id, 'refund');
      await shop.place(order);
      await reached;
      await shop.handle(order.id).terminate();
      const { body } = await shop.act(order.id, 'hold');
      const waitedMs = Date.now() - shop.wire.calls(order.id, 'refund')[0].at;
      release();
      expect([body.held, waitedMs > 6000]).toEqual([true, true]);
    });

    test('stands against a retry that was decided before it, as in retry --all', async () => {
      const { id } = await stuckAt('refund', refusal, toVidin);
      await shop.act(id, 'hold');
      shop.wire.heal(id, 'refund');
      await expect(
        shop.handle(id).executeUpdate('retry', { args: [{ unlessHeld: true }] }),
      ).rejects.toThrow();
      await shop.handle(id).terminate();
      expect((await shop.act(id, 'retry', { unlessHeld: true })).status).toBe(409);
      expect([(await shop.read(id)).held, (await shop.books(id)).payments]).toEqual([true, 'do']);
    });
  });

  test.concurrent.each([
    ['a cancel', {}, (id) => shop.act(id, 'cancel')],
    ['the deadline', { deadlineMs: 3000 }, (id) => reads(id, ({ reason }) => reason)],
    [
      'a terminate',
      {},
      (id) =>
        shop
          .handle(id)
          .terminate()
          .then(() => shop.act(id, 'hold')),
    ],
  ])('a resolve as done after %s first says that the order will be undone', async (_, policy, doom) => {
    const order = anOrder();
    const { id } = order;
    shop.wire.on(id, 'charge', ({ forward }) => forward().then(conflict));
    await orderSagas(shop.client, shop.config, policy).start(`order-${id}`, [order]);
    await shop.reaches(id, 'needs_attention');
    await doom(id);
    const { status, body } = await shop.act(id, 'resolve', byHand('charge', { outcome: 'done' }));
    expect([status, body.detail]).toEqual([409, expect.stringContaining('it will be undone')]);
    expect((await shop.books(id)).payments).toBe('do');
    await shop.act(id, 'resolve', byHand('charge', { outcome: 'done', thenUndo: true }));
    await ends(id);
    expect((await shop.books(id)).payments).toBe('do undo');
  });

  describe.concurrent('a terminated order', () => {
    /** Terminated amid its booking, with its history expired. */
    async function expired() {
      const order = anOrder();
      const { release } = shop.wire.pause(order.id, 'book', 'after');
      await shop.place(order);
      await reads(order.id, ({ log }) => log[2]?.outcome === 'running');
      const { runId } = await shop.handle(order.id).describe();
      await shop.handle(order.id).terminate('by mistake');
      release();
      const before = await shop.read(order.id);
      await until(async () => (await shop.handle(order.id).describe()).runId !== runId, undefined, 20_000);
      await expire(shop.client, `order-${order.id}`, runId);
      return before;
    }
    const allUndone = { payments: 'do undo', warehouse: 'do undo', delivery: 'do undo' };

    test('stays as it is when its history expires, until it is settled', async () => {
      const before = await expired();
      const { id } = before;
      expect(await shop.read(id)).toEqual(before);
      await until(
        async () =>
          (await shop.listed('needs_attention')).includes(id) && shop.wire.calls(id, 'alerts').length > 0,
      );
      await shop.act(id, 'retry');
      expect((await ends(id)).reason).toEqual({ code: 'terminated', detail: 'by mistake' });
      expect(await shop.books(id)).toEqual(allUndone);
      expect(shop.wire.calls(id, 'alerts')).toHaveLength(1);
    });

    test("takes a retry from Temporal's own tools", async () => {
      const { id } = await expired();
      await shop.handle(id).executeUpdate('retry');
      await ends(id);
      expect(await shop.books(id)).toEqual(allUndone);
    });
  });
});
