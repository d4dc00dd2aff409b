import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { anOrder, modes, reset, story, toVidin, withAllSteps } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';

const WEBHOOK_SECRET = `whsec_${Buffer.from('a secret of some length').toString('base64')}`;
const byHand = (step, more = {}) => ({ step, by: 'clerk', note: 'settled by phone', ...more });
const allUndone = { payments: 'do undo', warehouse: 'do undo' };
const allDone = { payments: 'do', warehouse: 'do', delivery: 'do' };
const nothingStands = (books) => Object.values(books).every((entries) => entries === 'do undo');

describe.each(modes)('recovery in %s mode', (SAGA_MODE) => {
  const shop = useShop({ SAGA_MODE, WEBHOOK_SECRET, WATCHDOG_INTERVAL_MS: '2000' });
  const alerts = (id) => shop.wire.calls(id, 'alerts');
  const entryOf = (state, step, action) =>
    state.log.find((entry) => entry.step === step && entry.action === action);

  /** An order whose `call` keeps failing, once it has called a person. */
  async function stuckAt(call, rule = () => failure, changes = toVidin) {
    const order = anOrder(changes);
    shop.wire.on(order.id, call, rule);
    await shop.place(order);
    return shop.reaches(order.id, 'needs_attention');
  }

  /** An order that is held at `call`, with all before it in history. */
  async function pausedAt(call, changes = {}, moment = 'before') {
    const order = anOrder(changes);
    const { reached, release } = shop.wire.pause(order.id, call, moment);
    await shop.place(order);
    await reached;
    await until(async () => (await shop.read(order.id)).log.at(-1)?.outcome === 'running');
    return { id: order.id, release };
  }

  describe.concurrent('cancel', () => {
    test.each(['charge', 'reserve', 'points', 'book'])(
      'twice during %s: 202, and nothing stands',
      async (step) => {
        const { id, release } = await pausedAt(step, withAllSteps, 'after');
        const answers = await Promise.all([shop.act(id, 'cancel'), shop.act(id, 'cancel')]);
        expect(answers.map(({ status }) => status)).toEqual([202, 202]);
        expect(shop.wire.calls(id, 'refund')).toEqual([]);
        release();

        expect(await shop.finishes(id)).toMatchObject({
          status: 'cancelled',
          reason: { code: 'cancel_requested' },
        });
        expect(await shop.books(id)).toSatisfy(nothingStands);
        expect((await shop.act(id, 'cancel')).status).toBe(202);
      },
    );

    test("Temporal's own cancel, among the steps, leaves nothing standing", async () => {
      const order = anOrder();
      shop.wire.on(
        order.id,
        'book',
        async ({ forward }) => (await shop.handle(order.id).cancel(), forward()),
      );
      expect((await shop.run(order)).status).toBe('cancelled');
      expect(await shop.books(order.id)).toEqual({ ...allUndone, delivery: 'do undo' });
    });

    test('during an undo, it stops nothing and keeps the first reason', async () => {
      const { id, release } = await pausedAt('release', toVidin);
      await shop.handle(id).cancel();
      expect((await shop.act(id, 'cancel')).status).toBe(202);
      release();
      expect((await shop.finishes(id)).reason.code).toBe('no_courier');
      expect(await shop.books(id)).toEqual(allUndone);
    });

    test('racing the commit, its answer is never wrong', async () => {
      const race = async (_, n) => {
        const order = anOrder(n % 2 ? { email: 'ana@example.com' } : {});
        const { reached, release } = shop.wire.pause(order.id, 'book', 'after');
        await shop.place(order);
        await reached;
        if (n % 3) release();
        const cancelling = shop.act(order.id, 'cancel');
        release();
        const { status } = await until(async () =>
          (await cancelling).status === 503 ? shop.act(order.id, 'cancel') : cancelling,
        );
        expect((await shop.finishes(order.id)).status).toBe({ 202: 'cancelled', 409: 'confirmed' }[status]);
        expect((await shop.books(order.id)).payments).toBe({ 202: 'do undo', 409: 'do' }[status]);
      };
      await Promise.all(Array.from({ length: 12 }, race));
    });
  });

  describe.concurrent('a stuck undo', () => {
    test('blocks no other, is listed, alerts once, stays bounded, and is closed by a resolve', async () => {
      const { id, open } = await stuckAt('release');
      expect(open).toEqual([
        {
          step: 'reserve',
          action: 'undo',
          since: expect.any(String),
          lastError: expect.stringContaining('500'),
        },
      ]);
      await until(async () => (await shop.books(id)).payments === 'do undo' && alerts(id).length > 0);
      await until(async () => (await shop.listed('needs_attention')).includes(id));

      const tries = () => shop.wire.calls(id, 'release');
      // The worker says once that the undo is failing, and after that the tries write nothing.
      const row = async () =>
        (await shop.call('GET', '/orders?status=needs_attention&limit=200')).body.orders.find(
          (row) => row.id === id,
        );
      await until(row, (row) => row?.failing);
      const [made, { historyLength }] = [tries().length, await shop.handle(id).describe()];
      await until(() => tries().length >= made + 2);
      expect((await shop.handle(id).describe()).historyLength).toBe(historyLength);
      expect(tries()[made + 1].at - tries()[made].at).toBeGreaterThan(1000);

      const [alert] = alerts(id);
      expect(new Webhook(WEBHOOK_SECRET).verify(alert.raw, alert.headers)).toMatchObject({
        orderId: id,
        open: [{ step: 'reserve' }],
      });
      expect((await shop.act(id, 'resolve', byHand('reserve'))).status).toBe(200);
      const state = await shop.finishes(id);
      expect(state).toMatchObject({ status: 'cancelled', open: [] });
      expect(entryOf(state, 'reserve', 'undo')).toMatchObject({
        outcome: 'resolved',
        interventions: [{ action: 'resolve', by: 'clerk', note: 'settled by phone' }],
      });
      expect(alerts(id)).toHaveLength(1);
    });

    test('heals with its service, and a dead webhook neither holds it up nor loses the alert', async () => {
      const order = anOrder(toVidin);
      shop.wire.on(order.id, 'alerts', () => failure);
      const { id } = await stuckAt('refund', undefined, order);
      shop.wire.heal(id, 'refund');
      await shop.handle(id).result();
      expect(await shop.books(id)).toEqual(allUndone);

      await until(() => alerts(id).length >= 2);
      expect(new Set(alerts(id).map(({ headers }) => headers['webhook-id'])).size).toBe(1);
      shop.wire.heal(id, 'alerts');
    });

    test('that was refused waits for the person, and a retry is in the log', async () => {
      const { id } = await stuckAt('refund', () => ({ status: 422, body: { code: 'too_old', detail: '' } }));
      expect((await shop.handle(id).describe()).raw.pendingActivities).toEqual([]);
      shop.wire.heal(id, 'refund');
      expect((await shop.act(id, 'retry', { by: 'clerk' })).status).toBe(202);

      expect(entryOf(await shop.finishes(id), 'charge', 'undo')).toMatchObject({
        outcome: 'done',
        attempts: 2,
        interventions: [{ action: 'retry', by: 'clerk' }],
      });
    });

    test('on hold is not tried until a retry', async () => {
      const { id } = await stuckAt('refund');
      const { reached, release } = shop.wire.pause(id, 'refund');
      await reached;
      let tryEnded = false;
      const holding = shop.act(id, 'hold').then(({ status }) => [status, tryEnded]);
      await until(async () => (await shop.read(id)).holding);
      expect((await shop.read(id)).held).toBeUndefined();
      tryEnded = true;
      // The paused try lands and succeeds, which a person must learn before refunding by hand.
      release();
      expect(await holding).toEqual([202, true]);
      expect((await shop.act(id, 'resolve', byHand('charge'))).status).toBe(409);

      const other = await stuckAt('refund');
      expect(await shop.act(other.id, 'hold')).toMatchObject({ status: 202, body: { held: true } });
      const { raw } = await shop.handle(other.id).describe();
      expect(raw.pendingActivities).toEqual([]);
      shop.wire.heal(other.id, 'refund');
      await shop.act(other.id, 'retry');
      const { interventions } = entryOf(await shop.finishes(other.id), 'charge', 'undo');
      expect(interventions.map(({ action }) => action)).toEqual(['hold', 'retry']);
    });

    test('held between its first tries keeps its last error', async () => {
      const order = anOrder(toVidin);
      shop.wire.on(order.id, 'refund', () => ({ ...failure, headers: { 'retry-after': '600' } }));
      await shop.place(order);
      const failing = await until(
        async () => entryOf(await shop.read(order.id), 'charge', 'undo'),
        (entry) => entry?.error,
      );
      expect(failing).toMatchObject({ outcome: 'running', attempts: 1 });
      expect(entryOf((await shop.act(order.id, 'hold')).body, 'charge', 'undo').error).toEqual(failing.error);
      expect((await shop.act(order.id, 'resolve', byHand('refund'))).body.detail).toContain(
        'Open steps: charge',
      );
    });

    test('held and retried, the undos still run in reverse, one at a time', async () => {
      const order = anOrder({ ...toVidin, loyaltyCard: 'L-7' });
      const first = shop.wire.pause(order.id, 'revoke');
      await shop.place(order);
      await first.reached;
      const holding = shop.act(order.id, 'hold');
      await until(async () => (await shop.read(order.id)).holding);
      first.release();
      expect((await holding).body.open.map(({ step }) => step)).toEqual(['reserve', 'charge']);

      const second = shop.wire.pause(order.id, 'release');
      expect((await shop.act(order.id, 'retry')).body).toMatchObject({ status: 'compensating', open: [] });
      await second.reached;
      expect(entryOf(await shop.read(order.id), 'charge', 'undo').outcome).toBe('unknown');
      second.release();
      await shop.finishes(order.id);
      expect(await shop.books(order.id)).toEqual({ ...allUndone, loyalty: 'do undo' });
    });

    test('is not settled by a repeat of the resolve that brought it on', async () => {
      const { id } = await stuckAt('charge', () => ({ status: 409, body: { code: 'key_conflict' } }));
      shop.wire.on(id, 'refund', () => failure);
      await shop.act(id, 'cancel');
      const decision = byHand('charge', { outcome: 'done', thenUndo: true });
      expect((await shop.act(id, 'resolve', decision)).status).toBe(200);
      await until(async () => (await shop.read(id)).open[0]?.action === 'undo');
      expect((await shop.act(id, 'resolve', decision)).status).toBe(409);
      expect((await shop.act(id, 'resolve', byHand('charge'))).status).toBe(200);
    });

    test('is settled once by two operators and a retry at the same moment', async () => {
      const { id } = await stuckAt('refund');
      const [first, second] = await Promise.all([
        shop.act(id, 'resolve', byHand('charge')),
        shop.act(id, 'resolve', byHand('charge', { by: 'another clerk' })),
        shop.act(id, 'retry'),
      ]);
      expect([first.status, second.status].sort()).toEqual([200, 409]);
      const { interventions } = entryOf(await shop.finishes(id), 'charge', 'undo');
      expect(interventions.filter(({ action }) => action === 'resolve')).toHaveLength(1);
    });

    test('takes only valid updates, from whichever client', async () => {
      const { id } = await stuckAt('refund');
      const update = (input) => shop.handle(id).executeUpdate('resolve', { args: [input] });
      const rejection = (input) => update(input).catch((error) => error.cause.message);
      expect(await rejection({ step: 'charge' })).toMatch(/^by must be/);
      expect(await rejection(byHand('book'))).toMatch(/^Nothing is open/);
      expect(await rejection(byHand('charge', { outcome: 'refused' }))).toMatch(/^outcome must be done/);
      await update(byHand('charge'));
      expect((await shop.finishes(id)).status).toBe('cancelled');
    });
  });

  describe.concurrent('what a service answers', () => {
    test('a cancellation fee is in the log', async () => {
      const order = anOrder(toVidin);
      shop.wire.on(order.id, 'release', async ({ forward }) => ({
        status: 200,
        body: { ...(await forward()).body, fee: 2000 },
      }));
      expect(entryOf(await shop.run(order), 'reserve', 'undo').result.fee).toBe(2000);
    });

    test('an undo that finds nothing where the step was done calls a person', async () => {
      const { open } = await stuckAt('refund', () => ({ status: 200, body: { found: false } }));
      expect(open).toMatchObject([
        { step: 'charge', action: 'undo', lastError: expect.stringContaining('not_found') },
      ]);
    });

    test("a key_conflict calls a person, and an earlier order's effects are never undone", async () => {
      const order = anOrder();
      const earlier = (service, path, step, body) =>
        shop
          .service(service)
          .call(
            'POST',
            path,
            { orderId: order.id, ...body },
            { 'idempotency-key': `order-${order.id}:${step}` },
          );
      await earlier('payments', '/charges', 'charge', { amount: 1, currency: 'EUR', paymentMethod: 'pm_ok' });
      await earlier('delivery', '/bookings', 'book', { address: { city: 'Ruse' } });
      await shop.place(order);
      expect((await shop.reaches(order.id, 'needs_attention')).open[0].lastError).toContain('key_conflict');

      expect((await shop.act(order.id, 'cancel')).status).toBe(202);
      expect((await shop.act(order.id, 'resolve', byHand('charge'))).status).toBe(400);
      expect((await shop.act(order.id, 'resolve', byHand('charge', { outcome: 'refused' }))).status).toBe(
        200,
      );
      expect((await shop.finishes(order.id)).status).toBe('cancelled');
      expect(await shop.books(order.id)).toEqual({ payments: 'do', delivery: 'do' });
    });
  });

  describe.concurrent('a terminated run', () => {
    test('alerts, and a retry refunds once, under one log and one row', async () => {
      const { id, release } = await pausedAt('reserve', {}, 'after');
      await shop.handle(id).terminate('by mistake');
      release();
      expect(await shop.read(id)).toMatchObject({
        status: 'needs_attention',
        open: [{ lastError: 'terminated: by mistake' }],
      });
      await until(async () => (await shop.listed('needs_attention')).includes(id) && alerts(id).length > 0);

      const retries = await Promise.all([shop.act(id, 'retry'), shop.act(id, 'retry')]);
      expect(retries.map(({ status, body }) => [status, body.log[0].step])).toEqual(
        Array(2).fill([202, 'charge']),
      );
      const state = await shop.finishes(id);
      expect(story(state)).toMatch(/^✓ charge, \? reserve, (↩ book, ↩ points, )?↩ reserve, ↩ charge$/);
      expect(state.reason.code).toBe('terminated');
      expect(await shop.books(id)).toEqual(allUndone);

      await until(async () => (await shop.listed('cancelled')).includes(id));
      expect((await shop.listed()).filter((listed) => listed === id)).toHaveLength(1);
      expect(await shop.listed('needs_attention')).not.toContain(id);
      expect(alerts(id)).toHaveLength(1);
    });

    test('whose steps are in no history yet is undone all the same', async () => {
      const order = anOrder();
      shop.wire.on(order.id, 'book', async ({ forward }) => {
        const answer = await forward();
        await shop.handle(order.id).terminate();
        return answer;
      });
      await shop.place(order);
      await shop.reaches(order.id, 'needs_attention');
      expect((await shop.act(order.id, 'cancel')).status).toBe(202);
      await shop.finishes(order.id);
      expect(await shop.books(order.id)).toEqual({ ...allUndone, delivery: 'do undo' });
    });

    test('goes forward after the commit', async () => {
      const { id, release } = await pausedAt('notify', { email: 'ana@example.com' });
      await shop.handle(id).terminate();
      release();
      expect((await shop.act(id, 'cancel')).status).toBe(409);
      await shop.act(id, 'retry');
      expect(story(await shop.finishes(id))).toBe('✓ charge, ✓ reserve, ✓ book, ✓ notify');
      expect(await shop.books(id)).toEqual({ ...allDone, mail: 'do' });
      expect(shop.wire.calls(id, 'refund')).toEqual([]);
    });

    test('can be held and settled by hand, with no further call', async () => {
      const { id } = await stuckAt('refund');
      await shop.handle(id).terminate();
      expect((await shop.act(id, 'hold')).status).toBe(202);
      shop.wire.heal(id, 'refund');
      expect((await shop.act(id, 'resolve', byHand('charge'))).status).toBe(200);
      await until(async () => {
        const { open, finished } = await shop.read(id);
        for (const { step } of open) await shop.act(id, 'resolve', byHand(step));
        return finished;
      });
      expect((await shop.books(id)).payments).toBe('do');
    });

    test('with a key_conflict still waits for the person after a retry', async () => {
      const { id } = await stuckAt('charge', () => ({ status: 409, body: { code: 'key_conflict' } }));
      await shop.handle(id).terminate();
      await shop.act(id, 'retry');
      await until(
        async () => (await shop.act(id, 'resolve', byHand('charge', { outcome: 'refused' }))).status === 200,
      );
      expect(await shop.finishes(id)).toMatchObject({
        status: 'cancelled',
        log: [{ error: { code: 'key_conflict' } }],
      });
      expect(shop.wire.calls(id, 'refund')).toEqual([]);
    });

    test('that timed out needs attention too', async () => {
      const order = anOrder();
      const { reached, release } = shop.wire.pause(order.id, 'reserve', 'after');
      const options = {
        workflowId: `order-${order.id}`,
        taskQueue: 'orders',
        args: [order],
        workflowRunTimeout: '8s',
      };
      await shop.client.workflow.start('orderWorkflow', options);
      await reached;
      expect((await shop.reaches(order.id, 'needs_attention')).open[0].lastError).toBe('timed_out');
      release();
      await shop.act(order.id, 'retry');
      await shop.finishes(order.id);
      expect(await shop.books(order.id)).toEqual(allUndone);
    });
  });

  describe.concurrent('a reset or a restart', () => {
    test('does not revive a cancelled order whose later keys were never used', async () => {
      const { id, release } = await pausedAt('charge', {}, 'after');
      await shop.act(id, 'cancel');
      release();
      const before = await shop.finishes(id);
      // Once at the start, and then the reset run itself.
      for (let time = 0; time < 2; time++) await (await reset(shop.client, `order-${id}`)).result();

      expect(await shop.read(id)).toEqual(before);
      expect(await shop.books(id)).toEqual({ payments: 'do undo' });
    });

    test('does not send again a refund that was then made by hand', async () => {
      const { id } = await stuckAt('refund');
      await until(() => shop.wire.calls(id, 'refund').length > 3);
      await shop.act(id, 'hold');
      await shop.act(id, 'resolve', byHand('charge'));
      const before = await shop.finishes(id);
      shop.wire.heal(id, 'refund');
      await (
        await reset(
          shop.client,
          `order-${id}`,
          (event) => event.workflowExecutionUpdateAcceptedEventAttributes,
        )
      ).result();

      expect(await shop.read(id)).toEqual(before);
      expect((await shop.books(id)).payments).toBe('do');
    });

    test('with other input changes no finished order', async () => {
      const order = anOrder();
      const before = await shop.run(order);
      await until(async () => (await shop.listed('confirmed')).includes(order.id));
      const args = [{ ...order, ...withAllSteps }];
      await shop.client.workflow.execute('orderWorkflow', {
        workflowId: `order-${order.id}`,
        taskQueue: 'orders',
        args,
      });

      expect(await shop.read(order.id)).toEqual(before);
      expect(await shop.books(order.id)).toEqual(allDone);
      await until(async () => (await shop.listed('confirmed')).filter((id) => id === order.id).length === 1);
    });

    test("of an open order undoes the earlier run's steps too, if it comes to undoing", async () => {
      const { id, release } = await pausedAt('book', {}, 'after');
      await reset(shop.client, `order-${id}`);
      expect((await shop.act(id, 'cancel')).status).toBe(202);
      release();
      await shop.finishes(id);
      expect(await shop.books(id)).toEqual({ ...allUndone, delivery: 'do undo' });
    });

    test('of an open order amid a step lets it go on', async () => {
      const { id, release } = await pausedAt('book', {}, 'after');
      await shop.handle(id).signal('wake');
      await until(
        async () => (await shop.handle(id).fetchHistory()).events.at(-1).workflowTaskCompletedEventAttributes,
      );
      await reset(shop.client, `order-${id}`, (_, index, events) => index === events.length - 1);
      release();
      expect((await shop.finishes(id)).status).toBe('confirmed');
      expect(await shop.books(id)).toEqual(allDone);
    });
  });
});
