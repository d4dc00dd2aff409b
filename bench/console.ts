// Times the console's overview with 2,000 stuck orders, on a server that takes ten list calls a second.
import { createServer } from 'node:http2';
import { loadavg } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import { shutdownSteps } from '../src/saga/app/process.js';
import { launchBrowser } from '../test/browser/browser.js';
import { openFrontDoor } from '../test/support/front-door.js';
import { anOrder, startShop } from '../test/support/shop.js';
import { refusal } from '../test/support/stuck.js';
import { until } from '../test/support/until.js';
import { median } from './load.js';
import { figure, markdown } from './report.js';
import '../test/support/quiet.js';

const [STUCK, TABS, WATCH_MS, TIMES] = [Number(process.env.STUCK ?? 2000), 5, 15_000, 3];

const { onStop, stop } = shutdownSteps();

async function shopWithStuckOrders() {
  const limits = { 'frontend.namespaceRPS.visibility': 10 };
  const settings = { MAX_OPEN_ORDERS: String(STUCK), ALERT_WEBHOOK_URL: '' };
  const shop = await startShop(settings, { limits, record: false });
  onStop(shop.stop);
  shop.wire.on('*', 'reserve', () => refusal('out_of_stock'));
  shop.wire.on('*', 'refund', () => refusal());
  const place = async (order) => {
    await until(async () => (await shop.place(order)).status < 300);
    await until(
      () => shop.read(order.id),
      ({ status }) => status === 'needs_attention',
    );
  };
  await pMap(
    Array.from({ length: STUCK }, () => anOrder()),
    place,
    { concurrency: 64 },
  );
  await until(async () => (await shop.listed('compensating')).length === 0);
  await shop.programs.start.stop();
  return shop;
}

/** Milliseconds from the start of the navigation, by the page's own clock. */
async function open(browser, url) {
  const page = await browser.newPage();
  await page.goto(url, { waitUntil: 'commit' });
  const shown = await page.waitForFunction(
    (text) => document.querySelector('article')?.textContent.includes(text) && performance.now(),
    `${STUCK.toLocaleString('en')} orders`,
  );
  const request = await page.evaluate(
    "performance.getEntriesByType('resource').find(({ name }) => name.includes('/overview')).duration",
  );
  return { page, total: await shown.jsonValue(), request };
}

try {
  const [shop, browser] = await Promise.all([shopWithStuckOrders(), launchBrowser()]);
  onStop(() => browser.close());
  let calls = 0;
  const door = await openFrontDoor(createServer(), shop.temporal.address, (headers) => {
    if (/\/(List|Count)Workflow/.test(headers[':path'])) calls++;
  });
  onStop(door.close);

  const times = { 'Cold API': [], 'Warm API': [] };
  for (let round = 0; round < TIMES; round++) {
    await shop.programs.api?.stop();
    await shop.launch('api', { TEMPORAL_ADDRESS: door.address });
    for (const runs of Object.values(times)) {
      runs.push(await open(browser, shop.url));
      await runs.at(-1).page.getByRole('link', { name: '0 Cancelled' }).waitFor();
      await runs.at(-1).page.close();
    }
  }
  const rows = Object.entries(times).map(([name, runs]) => [
    name,
    ...['total', 'request'].map((part) => figure(median(runs.map((run) => run[part])))),
  ]);
  console.log(markdown([`Milliseconds, median of ${TIMES}`, 'Until the group shows', 'Its request'], rows));

  for (let tab = 0; tab < TABS; tab++) await open(browser, shop.url);
  // The first load is paid off by a pause, which would flatter the rate.
  const paused = calls;
  await until(() => calls > paused);
  const before = calls;
  await setTimeout(WATCH_MS);
  console.log(
    `\nList calls a second with ${TABS} tabs: ${((calls - before) / (WATCH_MS / 1000)).toFixed(2)}`,
  );
  console.log(`Load average: ${loadavg()[0].toFixed(1)}`);
} finally {
  await stop();
}
// Everything is stopped by now, but some handle keeps Node from ending.
process.exit();
