import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { executablePath, launchBrowser, openPage } from './browser.js';
import { needs } from '../support/needs.js';

export const hasBrowser = needs('Chromium', executablePath);

export const tokens = {
  API_TOKEN: 'of-the-shop',
  OPERATOR_TOKEN: 'of-the-tests',
  OPERATOR_TOKENS: 'clerk:of-the-clerk,supervisor:of-the-supervisor',
};

export const phone = { width: 375, height: 700 };

/** Opens pages, each in a context of its own. A script error or an outside request on one fails its test. */
export function useBrowser() {
  let browser;
  beforeAll(async () => void (browser = await launchBrowser()));
  afterAll(() => browser?.close());

  async function visit(url, viewport?) {
    const { page, troubles } = await openPage(browser, viewport);
    onTestFinished(async () => {
      await page.context().close();
      expect(troubles).toEqual([]);
    });
    await page.goto(url);
    return page;
  }
  const visitAs = async (name, url, viewport?) => signIn(await visit(url, viewport), name);
  return { visit, visitAs };
}

export async function signIn(page, name) {
  await page.getByLabel('Operator token').fill(`of-the-${name}`);
  await page.keyboard.press('Enter');
  await button(page, 'Sign out').waitFor();
  return page;
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const region = (page, name) => page.getByRole('region', { name, exact: true });
export const sees = (within, text) => within.getByText(text).first().waitFor();
export const orderAt = ({ url }, id) => `${url}/#${new URLSearchParams({ order: id })}`;

export async function press(within, ...names) {
  for (const name of names) await button(within, name).click();
}

/** Goes through the guided settling as far as the form that records it. */
export async function beginSettling(card) {
  await press(card, 'Settle by hand');
  await button(card, /^(Hold, and go on|Go on)$/).click();
  await sees(card, 'No call is running.');
}

export async function search(page, text) {
  await page.getByRole('searchbox').fill(text);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: `Ids with “${text}”` }).waitFor();
  await page.getByText('Loading…').waitFor({ state: 'detached' });
}

export const sidewaysScroll = (page) =>
  page.evaluate('document.documentElement.scrollWidth - document.documentElement.clientWidth');
