import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/shop/settings.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { freePorts } from '../support/orders.js';
import { needs } from '../support/needs.js';
import { startPart } from '../support/program.js';
import { anOrder, apiAt, booksOf, scratchFolder, toVidin } from '../support/shop.js';
import { useShop } from '../support/use-shop.js';
import { executablePath, launchBrowser, openPage, screenshot } from './browser.js';

describe.runIf(needs('Chromium', executablePath))('in Chromium', () => {
  const { onStop, stop } = shutdownSteps();
  let browser, config, api;
  beforeAll(async () => {
    const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onStop) };
    const [program, launched] = await Promise.all([startPart('start', env), launchBrowser()]);
    onStop(() => Promise.all([program.stop(), launched.close()]));
    [browser, config, api] = [launched, loadConfig(env), apiAt(`http://127.0.0.1:${env.PORT}`)];
  });
  afterAll(stop);

  test('a clerk places an order whose refund is stuck, finds it, and resolves it by keyboard', async () => {
    await api.run(anOrder({ id: '1041' }));
    await api.run(anOrder({ id: '1043', ...toVidin }));
    const { page, troubles } = await openPage(browser);
    await page.goto(api.url);
    await page.getByText('Try an order').click();
    await page.getByLabel('The undo that gets stuck').selectOption('refund');
    await page.getByRole('button', { name: 'Place order' }).click();
    await page.locator('#saga').waitFor();

    await page.goto(api.url);
    await page.locator('#attention a').press('Enter');
    await page.getByText('undo charge is open since').waitFor();
    const id = (await page.locator('#title').textContent()).replace('Order ', '');
    await screenshot(page, 'console');

    // From the heading: Retry now, then Hold.
    for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
    await page.locator('#status .held').waitFor();
    await page.getByLabel('Your name').fill('clerk');
    await page.getByLabel('What you did').fill('refunded at the till');
    await page.keyboard.press('Enter');
    await page.getByText('Resolved by clerk: refunded at the till').waitFor();
    await page.getByText('Nothing waits for you.').waitFor();

    expect((await api.finishes(id)).status).toBe('cancelled');
    expect(await booksOf(config, id)).toEqual({ payments: 'do', warehouse: 'do undo', loyalty: 'do undo' });
    expect(troubles).toEqual([]);
  });

  test('a slow payment shows as waiting, can be asked after, and ends by itself', async () => {
    const { page, troubles } = await openPage(browser);
    await page.goto(api.url);
    await page.getByText('Try an order').click();
    await page.getByLabel('Payment').selectOption('pm_slow');
    await page.getByLabel('The step that goes wrong').selectOption('none');
    await page.getByRole('button', { name: 'Place order' }).click();
    await page.getByText('for payments to finish').waitFor();
    expect(await page.locator('#resolve').isVisible()).toBe(false);
    const [answer] = await Promise.all([
      page.waitForResponse(/deliver$/),
      page.getByRole('button', { name: 'Ask again now' }).click(),
    ]);
    await page.locator('#status .confirmed').waitFor();
    expect([answer.status(), (await booksOf(config, (await answer.json()).id)).payments, troubles]).toEqual([
      202,
      'do',
      [],
    ]);
  });

  test('the API docs show without any outside request', async () => {
    const { page, troubles } = await openPage(browser);
    await page.goto(`${api.url}/docs`);
    await page.getByText('Place an order').click();
    await page.getByText('paymentMethod').first().waitFor();
    expect(troubles).toEqual([]);
  });

  test("the console links to a run that explains itself in Temporal's Web UI", async () => {
    await api.run(anOrder({ id: '1044', amount: 12_000, loyaltyCard: 'L-7', ...toVidin }));
    const { page } = await openPage(browser, { width: 1400, height: 1050 });
    await page.goto(`${api.url}/#order=1044`);
    await page.locator('#run[href]').waitFor();
    await page.goto(await page.locator('#run').getAttribute('href'));
    await page.getByText('Undo charge (book: no_courier)').first().waitFor();
    await screenshot(page, 'web-ui');
    await page.getByText('User Metadata').first().click();
    await expect
      .poll(() => Promise.all(page.frames().map((frame) => frame.locator('body').innerText())).then(String))
      .toContain('Order of 1 item for €120.00');
  });

  describe('with tokens and a key', () => {
    const ENCRYPTION_KEYS = `k1:${randomBytes(32).toString('base64')}`;
    const shop = useShop(
      { API_TOKEN: 'of-the-shop', OPERATOR_TOKEN: 'of-an-operator', ENCRYPTION_KEYS },
      { ui: true },
    );
    const script = '<script>document.title = "ran"</script><img src=x onerror="document.title = `ran`">';

    async function signIn(viewport?) {
      const opened = await openPage(browser, viewport);
      await opened.page.goto(shop.url);
      await opened.page.getByLabel('Operator token').fill('of-an-operator');
      await opened.page.keyboard.press('Enter');
      await opened.page.getByText('Need attention').waitFor();
      return opened;
    }

    test("on a phone, a script in an id, a city, a service's error or a note stays text, and a fee shows", async () => {
      const order = anOrder({ id: '<b>7</b>', address: { city: script }, email: 'ana@example.com' });
      shop.wire.on(order.id, 'book', async ({ forward }) => ({
        status: 201,
        body: { ...(await forward()).body, fee: 2000 },
      }));
      shop.wire.on(order.id, 'notify', () => ({ status: 422, body: { code: 'bounced', detail: script } }));
      await shop.place(order);

      const { page, troubles } = await signIn({ width: 375, height: 1300 });
      await page.locator('#attention').getByText(order.id).click();
      await page.getByLabel('Your name').fill('clerk');
      await page.getByLabel('What you did').fill(script);
      await screenshot(page, 'phone');
      await page.keyboard.press('Enter');
      await page.getByText('Resolved by clerk').waitFor();

      const timeline = await page.locator('#timeline').textContent();
      expect([timeline.split(script).length - 1, timeline.includes('fee: 2000')]).toEqual([3, true]);
      expect([await page.title(), await page.locator('main :is(script, img, b)').count(), troubles]).toEqual([
        'Orders',
        0,
        [],
      ]);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(375);
    });

    test("after signing in to the console, an operator's Web UI decrypts", async () => {
      const order = anOrder({ address: { city: 'Hiddenville' } });
      await shop.run(order);
      const { page } = await signIn();
      // What the docs ask of an operator, under "Codec Server" in the Web UI.
      const settings = {
        endpoint: `${shop.url}/codec`,
        includeCredentials: true,
        overrideRemoteCodecConfiguration: true,
      };
      await page.addInitScript(
        (all) =>
          Object.entries(all).forEach(([name, value]) => localStorage.setItem(name, JSON.stringify(value))),
        settings,
      );
      await page.goto(`${shop.config.WEB_UI_URL}/namespaces/default/workflows/order-${order.id}`);
      await expect.poll(() => page.locator('body').innerText()).toContain('Hiddenville');
    });
  });
});
