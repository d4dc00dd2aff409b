import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { anOrder, toVidin } from '../support/shop.js';
import { useWholeShop } from '../support/whole-shop.js';
import { screenshot } from './browser.js';
import { button, hasBrowser, orderAt, press, sees, signIn, tokens, useBrowser } from './operators.js';

describe.runIf(hasBrowser)('a new shop with tokens and a key', () => {
  const shop = useWholeShop({ ...tokens, ENCRYPTION_KEYS: `k1:${randomBytes(32).toString('base64')}` });
  const { visit, visitAs } = useBrowser();

  async function tryOut(page, trial) {
    await page.getByRole('link', { name: 'Orders', exact: true }).click();
    await button(page, trial).dblclick();
    return (await page.getByRole('heading', { name: /^Order trial-/ }).innerText()).replace('Order ', '');
  }

  test('the first visit says what this is, and a double click on a trial places one order', async () => {
    const page = await visitAs('clerk', shop.url);
    await sees(page, 'Each order ends wholly done, wholly undone, or here, waiting for you');
    await sees(page.getByRole('list', { name: 'Steps' }), 'Refund');

    const stuck = await tryOut(page, 'A refund gets stuck');
    await sees(page, '“Refund” is stuck.');
    await press(page, 'Retry now', 'Retry');
    await sees(page, 'Nothing is left to undo.');

    const lost = await tryOut(page, 'Every reply is lost');
    await expect.poll(() => shop.books(lost)).toEqual({ payments: 'do' });
    await press(page, 'Cancel order', 'Yes, cancel the order');
    await sees(page, 'This order was undone, because it was cancelled on request by clerk.');

    for (const id of [stuck, lost]) expect((await shop.books(id)).payments).toBe('do undo');
    await expect.poll(() => shop.listed()).toEqual([lost, stuck]);
  });

  test("the shop's token, Cyrillic letters or a wrong token get a message and the form again", async () => {
    const page = await visit(shop.url);
    for (const [token, message] of [
      [tokens.API_TOKEN, 'That is the token for programs.'],
      ['парола', 'A token has only Latin letters'],
      ['wrong', 'That token is not known here.'],
    ]) {
      await page.getByLabel('Operator token').fill(token);
      await page.keyboard.press('Enter');
      await sees(page.getByRole('alert'), message);
    }
    await signIn(page, 'supervisor');
    await sees(page.getByRole('banner'), 'supervisor');
    await press(page, 'Sign out');
    await page.getByLabel('Operator token').waitFor();
    await page.reload();
    await page.getByLabel('Operator token').waitFor();
    expect(await page.evaluate('sessionStorage.length')).toBe(0);
  });

  test("the API's page runs its examples and /metrics with the token, and has a dark mode", async () => {
    const page = await visitAs('clerk', shop.url);
    await page.getByRole('link', { name: 'API', exact: true }).click();
    async function execute(summary, example?) {
      await page.getByText(summary, { exact: true }).click();
      await button(page, 'Execute').waitFor();
      if (example) await page.getByRole('combobox').filter({ hasText: example }).selectOption(example);
      const [answer] = await Promise.all([page.waitForResponse(/orders|metrics/), press(page, 'Execute')]);
      await page.getByText(summary, { exact: true }).click();
      return answer.status();
    }
    expect(await execute('Place an order', 'One that can be cancelled, since its payment waits')).toBe(202);
    expect(await execute('Cancel an order')).toBe(202);
    expect(await execute('Metrics for Prometheus')).toBe(200);
    expect((await shop.finishes('1002')).status).toBe('cancelled');

    await page.emulateMedia({ colorScheme: 'dark' });
    const background = 'getComputedStyle(document.documentElement).backgroundColor';
    const isDark = (color) => color.startsWith('rgb(') && color.match(/\d+/g).every((part) => part < 64);
    await expect.poll(() => page.evaluate(background)).toSatisfy(isDark);
  });

  /** Follows the link on an order's page, and does there what that page says. */
  async function openInWebUi(page) {
    const instructions = await page.getByText('It is encrypted there.').innerText();
    const [, menu, endpoint, option] =
      /open (.+) at the top.*enter (\S+), and turn on (.+)\. Apply, and reload/.exec(instructions);
    const link = page.getByRole('link', { name: 'Open in Temporal' });
    const [ui] = await Promise.all([page.waitForEvent('popup'), link.click()]);
    await ui.getByRole('button', { name: menu }).click();
    await ui.getByText(/Use my browser setting/).click();
    await ui.getByPlaceholder(/endpoint/i).fill(endpoint);
    await ui.getByText(option, { exact: true }).click();
    await press(ui, 'Apply');
    await ui.reload();
    return ui;
  }
  const textOf = async (ui) =>
    String(
      await Promise.all(
        ui.frames().map((frame) =>
          frame
            .locator('body')
            .innerText()
            .catch(() => ''),
        ),
      ),
    );

  test.for(['127.0.0.1', 'localhost'])(
    'from %s, an encrypted run is readable in the Web UI as the console says, until the sign-out',
    async (host) => {
      const { id } = await shop.run(anOrder({ address: { city: 'Hiddenville' } }));
      const page = await visitAs('clerk', orderAt(shop, id).replace('127.0.0.1', host));
      const ui = await openInWebUi(page);
      await expect.poll(() => textOf(ui)).toContain('Hiddenville');

      await press(page, 'Sign out');
      await page.getByLabel('Operator token').waitFor();
      const [answer] = await Promise.all([ui.waitForResponse(/codec\/decode/), ui.reload()]);
      await sees(ui, `order-${id}`);
      expect(answer.status()).toBe(401);
      expect(await textOf(ui)).not.toContain('Hiddenville');
    },
  );

  test('a run explains itself in the Web UI, where 250000 HUF is HUF 2,500.00', async () => {
    await shop.run(anOrder({ id: '1044', amount: 250_000, currency: 'HUF', loyaltyCard: 'L-7', ...toVidin }));
    const ui = await openInWebUi(
      await visitAs('clerk', orderAt(shop, '1044'), { width: 1400, height: 1050 }),
    );
    await sees(ui, 'Undo charge (book: no_courier)');
    await screenshot(ui, 'web-ui');
    await ui.getByText('User Metadata').first().click();
    await expect.poll(() => textOf(ui)).toMatch(/Order of 1 item for HUF\s2,500\.00/);
  });
});
