import { describe, test } from 'vitest';
import { anOrder, apiAt, toVidin, withAllSteps } from '../support/shop.js';
import { useWholeShop } from '../support/whole-shop.js';
import { audit } from './audit.js';
import {
  beginSettling,
  hasBrowser,
  orderAt,
  press,
  region,
  search,
  sees,
  signIn,
  tokens,
  useBrowser,
} from './operators.js';

describe.runIf(hasBrowser)('axe finds no serious fault', { timeout: 240_000 }, () => {
  const shop = useWholeShop({ ...tokens, ENCRYPTION_KEYS: `k1:${Buffer.alloc(32).toString('base64')}` });
  const { visit, visitAs } = useBrowser();

  async function stuckRefund() {
    const order = anOrder({ ...toVidin, ...withAllSteps });
    const fault = { action: 'undo', kind: 'refuse' };
    await apiAt(shop.config.services.payments.base).call('PUT', `/faults/${order.id}`, fault);
    await shop.place(order);
    await shop.reaches(order.id, 'needs_attention');
    return order.id;
  }

  test('at the sign-in and the first visit', async () => {
    const page = await visit(shop.url);
    await page.getByLabel('Operator token').fill('wrong');
    await press(page, 'Sign in');
    await page.getByRole('alert').waitFor();
    await audit(page, 'sign-in');
    await signIn(page, 'clerk');
    await sees(page, 'There are no orders yet.');
    await audit(page, 'first visit');
  });

  test('on the overview, the lists and the search', async () => {
    const [held] = await Promise.all(Array.from({ length: 5 }, stuckRefund));
    await shop.act(held, 'hold');
    await Promise.all([shop.run(anOrder()), shop.run(anOrder(toVidin))]);
    await shop.place(anOrder({ paymentMethod: 'pm_pending' }));
    const page = await visitAs('clerk', shop.url);
    await Promise.all([region(page, 'Waiting').waitFor(), sees(page, 'On hold by'), sees(page, 'See all 4')]);
    await press(page, 'Retry all');
    await audit(page, 'overview');
    await press(page, 'Retry 4 orders');
    await sees(page, 'Retried 4 of 4.');
    await audit(page, 'overview after a retry');
    await page.getByRole('link', { name: 'See all 4' }).click();
    await page.getByRole('heading', { name: 'Refund: refused', level: 1 }).waitFor();
    await audit(page, 'group');
    await page.goBack();
    await region(page, 'Recently ended').getByRole('link', { name: 'See all' }).click();
    await page.getByRole('heading', { name: 'All orders' }).waitFor();
    await sees(page, held);
    await audit(page, 'list');
    await search(page, held.slice(1));
    await audit(page, 'search');
  });

  test("on an order's page in each state, with its forms open", async () => {
    const id = await stuckRefund();
    const page = await visitAs('clerk', orderAt(shop, id));
    await press(page, 'Retry now', 'Settle by hand');
    await audit(page, 'stuck');
    await press(page, 'Hold, and go on');
    await sees(page, 'No call is running.');
    await page.getByText('Input', { exact: true }).click();
    await audit(page, 'settling');
    await page.getByLabel('What you did').fill('refunded at the till');
    await page.context().setOffline(true);
    await press(page, 'Record it');
    await sees(page, 'may be out of date');
    await audit(page, 'offline');
    await page.context().setOffline(false);
    await press(page, 'Record it');
    await sees(page, 'Nothing is left to undo.');
    await audit(page, 'cancelled');

    const [confirmed, waiting, doubted] = [withAllSteps, { paymentMethod: 'pm_pending' }, {}].map(anOrder);
    await shop.run(confirmed);
    await page.goto(orderAt(shop, confirmed.id));
    await sees(page, 'Nothing is left to do.');
    await audit(page, 'confirmed');

    await shop.place(waiting);
    await page.goto(orderAt(shop, waiting.id));
    await sees(page, 'Ask again now');
    await press(page, 'Cancel order');
    await audit(page, 'waiting');

    // Another payment has used its key.
    const other = { orderId: doubted.id, amount: 1, currency: 'EUR', paymentMethod: 'pm_ok' };
    await apiAt(shop.config.services.payments.url).call('POST', '', other, {
      'idempotency-key': `order-${doubted.id}:charge`,
    });
    await shop.place(doubted);
    await page.goto(orderAt(shop, doubted.id));
    await beginSettling(region(page, 'Charge'));
    await page.getByText('Give the later steps a value').click();
    await audit(page, 'key conflict');
  });

  test("on the API's page", async () => {
    const page = await visit(`${shop.url}/docs`);
    await sees(page, 'Place an order');
    await audit(page, 'docs');
    await page.getByText('Place an order').click();
    await press(page, 'Execute');
    await sees(page, 'Server response');
    await audit(page, 'docs with an answer');
  });
});
