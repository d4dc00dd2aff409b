import { once } from 'node:events';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';
import { afterAll, describe, expect, test } from 'vitest';
import { formatMoney } from '../../src/shop/money.js';
import { loadConfig } from '../../src/shop/settings.js';
import { anOrder, toVidin } from '../support/shop.js';
import { useShop } from '../support/use-shop.js';

const PASSWORD = 'p@ss/w0rd-of-the-shop';
const received = [];
const smtpError = (responseCode, message) => Object.assign(new Error(message), { responseCode });
const mailsFor = (id) => received.filter(({ subject }) => subject.includes(id));

const server = new SMTPServer({
  allowInsecureAuth: true,
  onAuth: ({ password }, _, done) =>
    password === PASSWORD ? done(null, { user: 'shop' }) : done(smtpError(535, 'no')),
  onRcptTo: ({ address }, _, done) =>
    done(address.startsWith('gone@') ? smtpError(550, `no such user for ${PASSWORD}`) : null),
  async onData(stream, { envelope }, done) {
    const mail = {
      ...(await simpleParser(stream)),
      recipients: envelope.rcptTo.map(({ address }) => address),
    };
    const isFirst = !received.some(({ messageId }) => messageId === mail.messageId);
    received.push(mail);
    done(isFirst && mail.recipients[0].startsWith('flaky@') ? smtpError(451, 'kept, but not said so') : null);
  },
});
await once(server.listen(0, '127.0.0.1'), 'listening');
afterAll(() => new Promise((resolve) => server.close(resolve)));

const shop = useShop({
  SMTP_URL: `smtp://shop:${encodeURIComponent(PASSWORD)}@127.0.0.1:${server.server.address().port}`,
  MAIL_FROM: '"Кафе, Inc." <orders@shop.example>',
  MAIL_URL: 'none',
});

describe.concurrent('over SMTP', () => {
  test('a confirmed order gets one mail with its lines and total, and a cancelled one none', async () => {
    const items = [
      { sku: 'mug', quantity: 2, name: 'Чаша', unitAmount: 1100 },
      { quantity: 1, name: 'Gift wrap', stocked: false },
    ];
    const [confirmed, cancelled] = [{}, toVidin].map((more) =>
      anOrder({ items, email: 'ana@example.com', ...more }),
    );
    const states = await Promise.all([shop.run(confirmed), shop.run(cancelled)]);
    await shop.place(confirmed);
    expect([states.map(({ status }) => status), mailsFor(cancelled.id)]).toEqual([
      ['confirmed', 'cancelled'],
      [],
    ]);
    expect(mailsFor(confirmed.id)).toMatchObject([
      {
        recipients: ['ana@example.com'],
        from: { value: [{ name: 'Кафе, Inc.', address: 'orders@shop.example' }] },
        messageId: states[0].log.at(-1).result.id,
        text: expect.stringContaining('2 × Чаша: €22.00\n1 × Gift wrap\n\nTotal: €25.00\n'),
      },
    ]);
  });

  test('a mail that is sent again has the same Message-ID', async () => {
    const order = anOrder({ email: 'flaky@example.com' });
    await shop.run(order);
    const ids = mailsFor(order.id).map(({ messageId }) => messageId);
    expect(ids).toEqual([expect.stringMatching(/^<\w{32}@shop\.example>$/), ids[0]]);
  });

  test("a buyer's text stays text", async () => {
    const order = anOrder({
      id: `${anOrder().id} =?utf-8?q?x?= <b>`,
      email: 'ana@example.com',
      items: [{ sku: 'mug', quantity: 1, name: '<img src=x>\r\n.\r\nTotal: €0.00' }],
      address: { city: 'Sofia', name: 'Ana\r\nBcc: other@example.com' },
    });
    await shop.run(order);
    const [mail] = mailsFor(order.id.slice(0, 8));
    expect(mail).toMatchObject({
      subject: `Your order ${order.id} is confirmed`,
      html: false,
      recipients: ['ana@example.com'],
    });
    expect([mail.headers.has('bcc'), mail.text.match(/^(Total|Bcc).*/gm)]).toEqual([
      false,
      ['Total: €25.00'],
    ]);
  });

  test.each([
    ['gone@example.com', /^smtp_550/],
    ['root,ana@example.com', /^smtp_EENVELOPE/],
  ])('the recipient %s calls a person, and the password stays out of the state', async (email, error) => {
    const order = anOrder({ email });
    await shop.place(order);
    const state = await shop.reaches(order.id, 'needs_attention');
    expect(state).toMatchObject({
      committed: true,
      open: [{ step: 'notify', lastError: expect.stringMatching(error) }],
    });
    expect([state.log.at(-1).attempts, mailsFor(order.id)]).toEqual([1, []]);
    expect(JSON.stringify(state) + shop.programs.start.output).not.toContain(PASSWORD);
  });
});

test.each([
  [{ SMTP_URL: 'smtp://host' }, 'MAIL_FROM'],
  [{ SMTP_URL: 'smtp://host', MAIL_FROM: 'a@shop.example, b@shop.example' }, 'MAIL_FROM'],
  [{ SMTP_URL: 'host:587', MAIL_FROM: 'a@shop.example' }, 'SMTP_URL'],
  [{ STRIPE_SECRET_KEY: 'pk_test_1' }, 'STRIPE_SECRET_KEY: must be a secret key'],
])('the settings %j stop the start', (env, message) => expect(() => loadConfig(env)).toThrow(message));

test.each([
  [250_000, 'HUF', 'HUF 2,500.00'],
  [2500, 'JPY', '¥2,500'],
  [2500, 'KWD', 'KWD 2.500'],
])('%i %s are %s', (amount, currency, shown) =>
  expect(formatMoney(amount, currency).replace(/\s/, ' ')).toBe(shown),
);
