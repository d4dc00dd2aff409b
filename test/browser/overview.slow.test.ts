import pMap from 'p-map';
import { describe, expect, test } from 'vitest';
import { anOrder } from '../support/shop.js';
import { refusal, stuckOrder } from '../support/stuck.js';
import { useShop } from '../support/use-shop.js';
import { screenshot } from './browser.js';
import {
  beginSettling,
  button,
  hasBrowser,
  phone,
  press,
  region,
  search,
  sees,
  sidewaysScroll,
  tokens,
  useBrowser,
} from './operators.js';

const script = (field) => `<img src=x onerror=ran()><script>ran()</script>${field}`;

describe.runIf(hasBrowser)('the overview', () => {
  const OPERATOR_TOKENS = `${tokens.OPERATOR_TOKENS},${script('operator')}:of-the-script`;
  const shop = useShop({ ...tokens, OPERATOR_TOKENS });
  const { visitAs } = useBrowser();

  test('sixty refused refunds are one group with their cause, and one retry for all but a held one', async () => {
    const ids = Array.from({ length: 61 }, (_, index) => String(1001 + index));
    await pMap(ids, (id) => stuckOrder(shop, { id }), { concurrency: 16 });
    const held = ids.pop();
    await shop.act(held, 'hold', { by: 'supervisor' });
    const mail = { id: '1062', address: { city: 'Sofia' }, email: 'buyer@example.com' };
    await stuckOrder(shop, mail, ['notify'], refusal('mailbox_full', 'the mailbox is full'));
    await Promise.all(['1063', '1064'].map((id) => shop.run(anOrder({ id }))));

    const page = await visitAs('clerk', shop.url);
    const group = page.getByRole('article', { name: 'Refund: account closed' });
    await sees(group, /^60 orders, the oldest stuck .+ ago$/);
    await sees(page.getByRole('article', { name: 'On hold by an operator' }), held);
    await sees(page.getByRole('article', { name: 'Send mail: mailbox full' }), '1 order');
    await page.getByRole('link', { name: '2 Confirmed', exact: true }).waitFor();
    await screenshot(page, 'overview');

    await group.getByRole('link', { name: 'See all 60' }).click();
    await press(page, 'Show more');
    await expect.poll(() => page.getByRole('main').getByRole('listitem').count()).toBe(60);
    await page.goBack();

    for (const id of [...ids, held]) shop.wire.heal(id, 'refund');
    await press(group, 'Retry all', 'Retry 60 orders');
    await sees(group, 'Retried 60 of 60.');
    const payments = await pMap(
      ids,
      async (id) => (await shop.finishes(id), (await shop.books(id)).payments),
    );
    expect([payments, (await shop.books(held)).payments]).toEqual([ids.map(() => 'do undo'), 'do']);
    expect((await shop.read(ids[0])).log.at(-1).interventions).toMatchObject([{ by: 'clerk' }]);
  });

  test('on a phone, script in any text stays text, and nothing scrolls sideways', async () => {
    const order = anOrder({
      id: script('id'),
      address: { name: script('name'), city: script('city') },
      items: [{ sku: 'mug', quantity: 1, name: script('item') }],
      email: 'buyer@example.com',
    });
    shop.wire.on(order.id, 'book', async ({ forward }) => ({
      status: 201,
      body: { ...(await forward()).body, fee: script('result') },
    }));
    shop.wire.on(order.id, 'notify', () => refusal(script('code'), script('error')));
    await shop.place(order);

    const page = await visitAs('script', shop.url, phone);
    async function showsAsText(...fields) {
      for (const field of fields)
        await expect.poll(() => page.locator('body').innerText()).toContain(script(field));
      expect(await page.locator('body :is(img, script)').count()).toBe(0);
      expect(await sidewaysScroll(page)).toBe(0);
    }
    await showsAsText('id', 'code');
    await search(page, script('i'));
    await showsAsText('i”', 'id');
    await page.getByRole('link', { name: order.id }).click();
    await beginSettling(region(page, 'Send mail'));
    await showsAsText('id', 'name', 'city', 'item', 'error', 'operator');
    await page.getByLabel('What you did').fill(script('note'));
    await button(page, 'Record it').click();
    await sees(page, 'Nothing is left to do.');
    for (const answer of await page.getByText(/^(Answer|Input)$/).all()) await answer.click();
    await showsAsText('note', 'result');
  });
});
