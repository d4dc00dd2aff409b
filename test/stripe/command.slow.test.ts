// `npm run test:stripe`, with a fake in the place of the user's account.
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { cleanEnv, root } from '../support/program.js';
import { startFake } from './fake/server.js';

const fake = await startFake({ key: 'sk_test_ofTheUser', settlesAfterMs: 15_000 });
afterAll(fake.close);

const npm = (args, env) =>
  execa('npm', args, {
    cwd: root,
    env: { ...cleanEnv, NO_COLOR: '1', STRIPE_TEST_API_URL: fake.url, ...env },
    extendEnv: false,
    reject: false,
    all: true,
  });

test.each([
  [undefined, 'is not set'],
  ['sk_live_madeUp', 'is not a test key'],
  ['pk_test_madeUp', 'is not a test key'],
])('it refuses the key %s', async (STRIPE_TEST_KEY, mistake) => {
  const { exitCode, all } = await npm(['run', 'test:stripe'], { STRIPE_TEST_KEY });
  expect(exitCode).toBe(1);
  expect(all).toContain(`STRIPE_TEST_KEY ${mistake}`);
  expect(all).not.toContain('madeUp');
});

test('npm test takes no key from the environment', async () => {
  const env = { STRIPE_TEST_KEY: fake.key, STRIPE_SECRET_KEY: fake.key, STRIPE_API_URL: fake.url };
  const before = fake.account.intents.size;
  const { all } = await npm(['test', '--', 'stripe/scenarios/webhooks'], env);
  expect(all).toMatch(/Tests +\d+ passed \(/);
  expect(fake.account.intents.size).toBe(before);
});

test(
  'it runs scenarios on the account of the key, and says which it skips',
  { timeout: 300_000 },
  async () => {
    const { exitCode, all } = await npm(['run', 'test:stripe', '--', 'refunds'], {
      STRIPE_TEST_KEY: fake.key,
    });
    expect(exitCode, all).toBe(0);
    expect(all).toContain('skipped: needs control of the bank');
    expect(all).not.toContain(fake.key);
    expect(new Set([...fake.account.refunds.values()].map(({ status }) => status))).toEqual(
      new Set(['succeeded', 'failed']),
    );
  },
);
