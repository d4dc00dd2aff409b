import { createRequire } from 'node:module';
import type Stripe from 'stripe';
import { fetch } from 'undici';
import { SetupError } from '../saga/app/index.js';
import { connectionsTo } from '../saga/service/index.js';
import type { Config } from './settings.js';

/** The shop's client, if it has a key. The package is loaded only then, since only such a shop needs it. */
export function stripeClient({ STRIPE_SECRET_KEY, STRIPE_API_URL = 'https://api.stripe.com' }: Config) {
  if (!STRIPE_SECRET_KEY) return undefined;
  const StripeClient = loadPackage();
  const { protocol, hostname, port } = new URL(STRIPE_API_URL);
  const dispatcher = connectionsTo(STRIPE_API_URL);
  const viaProxy: typeof fetch = (url, init) => fetch(url, { ...init, dispatcher });
  return new StripeClient(STRIPE_SECRET_KEY, {
    host: hostname,
    protocol: protocol === 'http:' ? 'http' : 'https',
    port: port || (protocol === 'http:' ? 80 : 443),
    httpClient: StripeClient.createFetchHttpClient(viaProxy as typeof globalThis.fetch),
    telemetry: false,
  });
}

function loadPackage(): typeof Stripe {
  try {
    return createRequire(import.meta.url)('stripe');
  } catch (error) {
    throw new SetupError('STRIPE_SECRET_KEY: needs the package stripe. Run npm install stripe', {
      cause: error,
    });
  }
}
