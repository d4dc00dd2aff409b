// `npm run test:stripe`: the scenarios, against your own Stripe account in test mode.
import base from '../../vitest.config.js';

const { STRIPE_TEST_KEY: key, STRIPE_TEST_API_URL: url } = process.env;

if (!/^[sr]k_test_\w+$/.test(key ?? '')) {
  const mistake = key ? 'is not a test key' : 'is not set';
  console.error(
    `STRIPE_TEST_KEY ${mistake}. Set it to the secret key of a Stripe sandbox, sk_test_… or rk_test_…`,
  );
  process.exit(1);
}

export default {
  test: {
    ...base.test,
    include: ['test/stripe/scenarios/*.test.ts'],
    exclude: [],
    provide: { stripeAccount: { key, url: url || 'https://api.stripe.com' } },
    // It lists each skipped test, whose name says why.
    reporters: ['verbose'],
    // A sandbox takes 25 requests a second, and its refunds take minutes to settle.
    maxWorkers: 1,
    maxConcurrency: 2,
    testTimeout: 600_000,
  },
};
