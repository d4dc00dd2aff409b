import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
  process.env.PATH.split(delimiter).map((folder) => join(folder, name)),
);

export const executablePath = [process.env.CHROMIUM_PATH ?? '', ...onPath, chromium.executablePath()].find(
  existsSync,
);

export const launchBrowser = () => chromium.launch({ executablePath, args: ['--disable-quic'] });

/** A page that notes each request to another host and each error, and asks no other host. */
export async function openPage(browser, viewport = { width: 1200, height: 1080 }) {
  const context = await browser.newContext({ viewport });
  const page = await context.newPage();
  const troubles = [];
  context.setDefaultTimeout(45_000);
  await context.route(
    (url) => !['127.0.0.1', 'localhost'].includes(url.hostname),
    (route) => (troubles.push(route.request().url()), route.abort()),
  );
  page.on('pageerror', (error) => troubles.push(error.message));
  page.on(
    'console',
    (message) => /Content Security Policy/.test(message.text()) && troubles.push(message.text()),
  );
  return { page, troubles };
}

/** `SCREENSHOTS=docs/images`, set for both suites, takes the README's pictures again. */
export async function screenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}
