import { describe, expect, test } from 'vitest';
import { anOrder, modes, reset } from '../support/shop.js';
import { useShop } from '../support/use-shop.js';
import { loseReply } from '../support/wire.js';

describe.each(modes)('the deadline in %s mode', (SAGA_MODE) => {
  const shop = useShop({ SAGA_MODE, ORDER_DEADLINE_MS: '6000', STEP_ATTEMPTS: '1000' });

  test('undoes a step that is still being retried, but not a confirmed order that is reset after it', async () => {
    const [confirmed, late] = [anOrder(), anOrder()];
    const before = await shop.run(confirmed);
    shop.wire.on(late.id, 'reserve', loseReply);
    expect(await shop.run(late)).toMatchObject({ status: 'cancelled', reason: { code: 'deadline' } });
    expect(await shop.books(late.id)).toEqual({ payments: 'do undo', warehouse: 'do undo' });

    await (await reset(shop.client, `order-${confirmed.id}`)).result();
    expect(await shop.read(confirmed.id)).toEqual({ ...before, status: 'confirmed' });
    expect(shop.wire.calls(confirmed.id, 'refund')).toEqual([]);
  });
});
