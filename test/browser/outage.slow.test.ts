import { describe, expect, test } from 'vitest';
import { anOrder } from '../support/shop.js';
import { until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';
import { audit } from './audit.js';
import { hasBrowser, orderAt, press, sees, tokens, useBrowser } from './operators.js';

describe.runIf(hasBrowser)('an outage', () => {
  const shop = useShop((wire) => ({
    ...tokens,
    STEP_ATTEMPTS: '1000',
    RETRY_INTERVAL_MS: '1000',
    EVENT_WEBHOOK_URL: `${wire.url}/events`,
  }));
  const { visitAs } = useBrowser();

  test('is one line on the overview, and explains each order in it', { timeout: 240_000 }, async () => {
    shop.wire.on('1000', 'events', () => ({ status: 410, body: {} }));
    await shop.run(anOrder({ id: '1000' }));
    shop.wire.on('*', 'book', () => failure);
    for (const id of ['1001', '1002', '1003']) await shop.place(anOrder({ id }));
    await until(
      async () => (await shop.call('GET', '/metrics')).body,
      (metrics) => /^saga_step_down.* 1$/m.test(metrics),
    );
    const ids = Array.from({ length: 12 }, (_, index) => `${1004 + index}`);
    for (const id of ids) await shop.place(anOrder({ id }));
    const states = await until(
      () => Promise.all(ids.map(shop.read)),
      (states) => states.every(({ waiting, log }) => waiting.length > 0 || log[0]?.outcome === 'done'),
    );
    // The newest go ahead as probes, so the one that was held back first stays.
    const [{ id }] = states
      .filter(({ waiting }) => waiting.length > 0)
      .sort((a, b) => a.waiting[0].since.localeCompare(b.waiting[0].since));
    expect((await shop.saga(['show', id])).stdout).toMatch(
      /^Waiting: since .*, because book gets no answer/m,
    );
    expect((await shop.saga(['list'])).stdout).toMatch(/^1001 +pending .* no answer to do book$/m);

    const page = await visitAs('clerk', shop.url);
    const line = page.locator('.notice', { hasText: '“Book courier” gets no answer.' });
    await sees(
      line,
      /^\d+ orders keep trying it and \d+ orders wait before anything takes effect\. They go on/,
    );
    await sees(page, '1 webhook has been given up in the last week');
    await sees(page, 'Waits until “Book courier” works again');
    await sees(page, '“Book courier” gets no answer, and is tried again');
    await audit(page, 'outage');

    await page.goto(orderAt(shop, id));
    await sees(page, 'This order waits, because “Book courier” gets no answer for other orders.');
    await audit(page, 'held back');
    await press(page, 'Cancel order', 'Yes, cancel the order');
    await sees(page, 'Nothing is left to undo.');
    expect(await shop.books(id)).toEqual({});
    await page.goto(orderAt(shop, '1001'));
    await sees(page, '“Book courier” has failed, and is tried again');

    await page.goto(shop.url);
    await line.waitFor();
    shop.wire.heal('*', 'book');
    await line.waitFor({ state: 'detached', timeout: 120_000 });
  });
});
