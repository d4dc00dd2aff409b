import { describe, expect, test } from 'vitest';
import { anOrder, toVidin } from '../support/shop.js';
import { refusal, stuckOrder } from '../support/stuck.js';
import { gate, until } from '../support/until.js';
import { useShop } from '../support/use-shop.js';
import { failure } from '../support/wire.js';
import { screenshot } from './browser.js';
import {
  beginSettling,
  button,
  hasBrowser,
  orderAt,
  phone,
  press,
  region,
  search,
  sees,
  tokens,
  useBrowser,
} from './operators.js';

describe.runIf(hasBrowser)("an order's page", () => {
  // A call that a test holds must not time out meanwhile.
  const shop = useShop({ ...tokens, STEP_TIMEOUT_MS: '60000' });
  const { visitAs } = useBrowser();
  const open = (id, name = 'clerk', viewport?) => visitAs(name, orderAt(shop, id), viewport);
  const keyConflict = () => stuckOrder(shop, {}, ['charge'], { ...refusal('key_conflict'), status: 409 });
  const booksAtEnd = async (id) => (await shop.finishes(id), shop.books(id));
  const undone = { payments: 'do undo', warehouse: 'do undo' };

  test('a stuck refund says whose it is and for how much, and is settled by keyboard alone', async () => {
    const id = await stuckOrder(shop, {
      ...{ id: '1042', amount: 12_950, loyaltyCard: 'L-7', email: 'buyer@example.com' },
      address: { company: 'Example Ltd', city: 'Vidin' },
    });
    const page = await open(id);
    await sees(page, 'Example Ltd · €129.50');
    await sees(region(page, 'Refund'), 'the account is closed (account_closed)');
    await screenshot(page, 'console');

    const keys = async (...names) => {
      for (const name of names) await page.keyboard.press(name);
    };
    await keys('Tab', 'Enter');
    await page.locator(':focus', { hasText: 'First puts the order on hold' }).waitFor();
    await keys('Tab', 'Enter');
    await page.locator(':focus', { hasText: /No call is running.*Example Ltd, €129.50/ }).waitFor();
    await keys('Tab');
    await page.keyboard.type('refunded at the till');
    await keys('Enter');
    await sees(region(page, 'Timeline'), 'Recorded by clerk: refunded at the till');
    await sees(page, 'Nothing is left to undo.');
    expect(await booksAtEnd(id)).toEqual({ payments: 'do', warehouse: 'do undo', loyalty: 'do undo' });
  });

  test('after one key conflict is resolved, the form of the next is empty', async () => {
    const [first, next] = await Promise.all([keyConflict(), keyConflict()]);
    const page = await open(first);
    await beginSettling(region(page, 'Charge'));
    await page.getByLabel('It did not take effect').check();
    await page.getByLabel('What you found').fill('no such payment');
    await press(page, 'Record it');
    await sees(page, 'Recorded by clerk');

    await page.goto(orderAt(shop, next));
    await beginSettling(region(page, 'Charge'));
    expect(await page.getByRole('radio').count()).toBe(2);
    expect(await page.getByRole('radio', { checked: true }).count()).toBe(0);
    expect(await page.getByLabel('What you found').inputValue()).toBe('');
  });

  test('a charge that is resolved as "did not take effect" says so, with no tick', async () => {
    const id = await keyConflict();
    const page = await open(id);
    await beginSettling(region(page, 'Charge'));
    await page.getByLabel('It did not take effect').check();
    await page.getByLabel('What you found').fill('no such payment');
    await press(page, 'Record it');
    await sees(region(page, 'Timeline'), 'Charge: did not take effect');
    await sees(page.getByRole('list', { name: 'Steps' }), 'no effect');
    expect(await page.getByRole('main').innerText()).not.toContain('✓');
    expect(await booksAtEnd(id)).toEqual({});
  });

  test('a note for one undo stays with it while a colleague resolves another', async () => {
    const id = await stuckOrder(shop, {}, ['refund', 'release']);
    const [clerk, supervisor] = await Promise.all([open(id), open(id, 'supervisor')]);
    await beginSettling(region(clerk, 'Refund'));
    await clerk.getByLabel('What you did').fill('refunded at');

    await sees(supervisor, 'clerk has it on hold');
    await beginSettling(region(supervisor, 'Release stock'));
    await supervisor.getByLabel('What you did').fill('back on the shelf');
    await press(supervisor, 'Record it');
    await sees(clerk, 'Recorded by supervisor');

    await clerk.keyboard.type(' the till');
    await clerk.keyboard.press('Enter');
    const { log } = await shop.finishes(id);
    const recorded = log.flatMap(({ step, interventions = [] }) =>
      interventions.filter(({ action }) => action === 'resolve').map(({ by, note }) => [step, by, note]),
    );
    expect(recorded).toEqual([
      ['reserve', 'supervisor', 'back on the shelf'],
      ['charge', 'clerk', 'refunded at the till'],
    ]);
    expect(await shop.books(id)).toEqual({ payments: 'do', warehouse: 'do' });
  });

  test('the retry of a terminated order says first what it will undo', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'book', () => ({ ...failure, headers: { 'retry-after': '3600' } }));
    await shop.place(order);
    await until(async () => (await shop.read(order.id)).log[2]?.error);
    await shop.handle(order.id).terminate();
    const page = await open(order.id);
    await press(page, 'Retry now');
    await sees(page, 'Undoes the order. “Cancel courier”, “Release stock”, and “Refund” will run');
    expect(await shop.books(order.id)).toEqual({ payments: 'do', warehouse: 'do' });
    await press(page, 'Retry');
    expect(await booksAtEnd(order.id)).toEqual(undone);
  });

  test("a colleague's hold shows with name and time, also in lists, and its end is told first", async () => {
    const id = await stuckOrder(shop);
    const [clerk, supervisor] = await Promise.all([open(id), open(id, 'supervisor')]);
    await press(supervisor, 'Hold');
    await supervisor.getByLabel('Note').fill('calling the bank');
    await press(supervisor, 'Put on hold');
    await sees(clerk, /supervisor put it on hold (now|\d+ seconds? ago) \(calling the bank\)/);
    await until(
      async () => (await shop.call('GET', '/orders')).body.orders.find((row) => row.id === id).held,
    );
    await search(supervisor, id);
    await sees(supervisor.getByRole('link', { name: id }), 'On hold');

    shop.wire.heal(id, 'refund');
    await press(clerk, 'End the hold');
    await sees(clerk, /Ends the hold of supervisor.*“Refund” will run/);
    expect((await shop.books(id)).payments).toBe('do');
    await press(clerk, 'End the hold and retry');
    await sees(clerk, 'Retried by clerk');
    expect(await booksAtEnd(id)).toEqual(undone);
  });

  test('a refund that waits on Retry-After: 3600 is visible, with retry and hold', async () => {
    const order = anOrder(toVidin);
    shop.wire.on(order.id, 'refund', () => ({ status: 429, headers: { 'retry-after': '3600' }, body: {} }));
    await shop.place(order);
    const page = await visitAs('clerk', shop.url);
    await region(page, 'Being undone').getByRole('link', { name: order.id }).click();
    await sees(page, /“Refund” has failed, and is tried again in (59|6\d|7[0-5]) minutes/);
    await button(page, 'Hold').waitFor();
    shop.wire.heal(order.id, 'refund');
    await press(page, 'Retry now', 'Retry');
    expect(await booksAtEnd(order.id)).toEqual(undone);
  });

  test('a confirmed order says that it has committed, also one whose mail is stuck', async () => {
    const done = await shop.run(anOrder());
    const stuck = await stuckOrder(shop, { address: { city: 'Sofia' }, email: 'a@example.com' }, ['notify']);
    const page = await open(done.id);
    for (const [id, next] of [
      [done.id, 'Nothing is left to do.'],
      [stuck, '“Send mail” is stuck.'],
    ]) {
      await page.goto(orderAt(shop, id));
      await sees(page, `This order has committed, and can no longer be cancelled. ${next}`);
      await sees(page.getByRole('list', { name: 'Steps' }), 'committed');
      await sees(region(page, 'Timeline'), 'Committed: it can no longer be cancelled');
      expect(await button(page, 'Cancel order').count()).toBe(0);
    }
  });

  test('a step that fails twice and then works says what went wrong', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'reserve', ({ nth, forward }) => (nth <= 2 ? failure : forward()));
    await shop.run(order);
    const page = await open(order.id);
    const entry = region(page, 'Timeline').getByRole('listitem').filter({ hasText: 'Reserve stock' });
    expect(await entry.innerText()).toMatch(/done, 3 tries.*Earlier: warehouse answered 500/s);
  });

  test('a double click is one action, and its button is busy meanwhile', async () => {
    const id = await stuckOrder(shop);
    const page = await open(id);
    const [link, sent] = [gate(), []];
    await page.route('**/retry', async (route) => (sent.push(route), await link.opened, route.continue()));
    await button(page, 'Retry now').dblclick();
    await button(page, 'Retry').dblclick();
    await page.locator('button[aria-busy=true]', { hasText: 'Retry' }).waitFor();
    await page.keyboard.press('Enter');
    shop.wire.heal(id, 'refund');
    link.open();
    await sees(page, 'Nothing is left to undo.');
    expect([sent.length, await booksAtEnd(id)]).toEqual([1, undone]);
  });

  test('an action that fails on a slow link puts no error on the order that is opened meanwhile', async () => {
    const [first, other] = await Promise.all([stuckOrder(shop), stuckOrder(shop)]);
    const page = await open(first);
    const link = gate();
    await page.route('**/retry', (route) => link.opened.then(() => route.abort()));
    await press(page, 'Retry now', 'Retry');
    await page.goto(orderAt(shop, other));
    await page.getByRole('heading', { name: `Order ${other}` }).waitFor();
    await Promise.all([page.waitForEvent('requestfailed'), link.open()]);
    await page.waitForResponse(new RegExp(`id=${other}`));
    await button(page, 'Retry now').waitFor();
    expect(await page.getByRole('alert').count()).toBe(0);
  });

  test('with the network cut, a phone shows the errors in view, and they clear', async () => {
    const id = await stuckOrder(shop);
    const page = await open(id, 'clerk', phone);
    await press(page, 'Retry now');
    await page.context().setOffline(true);
    await press(page, 'Retry');
    const errors = [
      region(page, 'Actions').getByRole('alert').filter({ hasText: 'The server cannot be reached' }),
      page.getByRole('alert').filter({ hasText: 'What you see may be out of date' }),
    ];
    const isInView = ({ y, height }) => y >= 0 && y + height <= phone.height + 1;
    for (const error of errors) await expect.poll(() => error.boundingBox()).toSatisfy(isInView);

    await page.context().setOffline(false);
    await errors[1].waitFor({ state: 'detached' });
    shop.wire.heal(id, 'refund');
    await press(page, 'Retry');
    await sees(page, 'Nothing is left to undo.');
    expect([await page.getByRole('alert').count(), await booksAtEnd(id)]).toEqual([0, undone]);
  });

  test('an action on a stale page is refused, and does nothing', async () => {
    const id = await stuckOrder(shop);
    const [clerk, supervisor] = await Promise.all([open(id), open(id, 'supervisor')]);
    await press(clerk, 'Retry now');
    const link = gate();
    await clerk.route(/\/page\?/, (route) => link.opened.then(() => route.continue()));
    await clerk.waitForRequest(/\/page\?/);
    await beginSettling(region(supervisor, 'Refund'));
    shop.wire.heal(id, 'refund');

    const [answer] = await Promise.all([clerk.waitForResponse(/retry$/), press(clerk, 'Retry')]);
    link.open();
    await sees(clerk, 'supervisor put it on hold');
    await sees(clerk.getByRole('alert'), 'It has changed since you looked, so nothing was done.');
    expect([answer.status(), (await shop.read(id)).held]).toEqual([409, true]);
    expect([shop.wire.calls(id, 'refund').length, (await shop.books(id)).payments]).toEqual([1, 'do']);
  });

  test.for([
    ['succeeds, the clerk is told to do nothing', ({ forward }) => forward(), 'do undo'],
    ['fails, the clerk may go on', () => failure, 'do'],
  ] as const)('settling by hand waits for a running call, and if that %s', async ([, ending, books]) => {
    const [order, call] = [anOrder(toVidin), gate()];
    shop.wire.on(order.id, 'refund', (request) =>
      request.nth === 1 ? failure : call.opened.then(() => ending(request)),
    );
    await shop.place(order);
    await until(() => shop.wire.calls(order.id, 'refund').length === 2);
    const page = await open(order.id);
    await press(page, 'Settle by hand', 'Hold, and go on');
    await sees(region(page, 'Refund'), 'A call is still running. Do nothing by hand');
    expect(await button(page, 'Record it').count()).toBe(0);

    call.open();
    await sees(page, books === 'do' ? 'No call is running.' : '“Refund” went through by itself meanwhile.');
    expect(await button(page, 'Record it').count()).toBe(books === 'do' ? 1 : 0);
    expect((await shop.books(order.id)).payments).toBe(books);
  });

  test('a pending payment shows as waiting, and can be asked after', async () => {
    const order = anOrder();
    shop.wire.on(order.id, 'charge', () => ({ status: 202, headers: { 'retry-after': '3600' }, body: {} }));
    await shop.place(order);
    const page = await open(order.id);
    await sees(page, '“Charge” waits for payments to finish');
    expect(await button(page, 'Settle by hand').count()).toBe(0);
    shop.wire.heal(order.id, 'charge');
    await press(page, 'Ask again now');
    await sees(page, 'Nothing is left to do.');
    expect((await shop.books(order.id)).payments).toBe('do');
  });

  test('search finds an order by any part of its id, and takes "." for text', async () => {
    const ids = ['A-7731', 'B-7731.2', 'B-9000'];
    await Promise.all(ids.map((id) => shop.run(anOrder({ id }))));
    await expect.poll(() => shop.listed('confirmed')).toEqual(expect.arrayContaining(ids));
    const page = await visitAs('clerk', shop.url);
    const found = async (text) => {
      await search(page, text);
      const rows = await page.getByRole('main').getByRole('listitem').allInnerTexts();
      return rows.map((row) => row.split(/\s/)[0]);
    };
    expect(await found('-7731')).toEqual(['A-7731', 'B-7731.2']);
    expect(await found('B-9')).toEqual(['B-9000']);
    expect(await found('.')).toEqual(['B-7731.2']);
    expect(await found(`"?'\\`)).toEqual([]);
    await sees(page, 'No order was found.');

    // A link to an id that does not exist leads to its near matches.
    await page.goto(orderAt(shop, 'B-900'));
    await page.getByRole('link', { name: 'B-9000' }).waitFor();
  });
});
