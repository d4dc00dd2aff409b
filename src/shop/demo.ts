import { randomBytes } from 'node:crypto';
import { freePorts, SetupError, withThrowawayApp } from '../saga/app/index.js';
import { ApiClient, markOf } from '../saga/cli/index.js';
import { readBooks } from '../saga/service/index.js';
import { shopApp } from './app.js';
import { allowsTrials, loadConfig, type Config } from './settings.js';

const stock = { headphones: 1, charger: 5, speaker: 2 };
const orders = [
  { number: 1041, sku: 'headphones', amount: 5900, city: 'Sofia' },
  { number: 1042, sku: 'headphones', amount: 5900, city: 'Varna' },
  { number: 1043, sku: 'charger', amount: 2500, city: 'Vidin' },
  { number: 1044, sku: 'speaker', amount: 12_000, city: 'Vidin', loyaltyCard: 'L-7' },
];

/** Places four orders, on the running stack if that has only stand-ins behind it, or else on one of its own. */
export async function demo() {
  const config = loadConfig();
  if (config.isLive) throw new SetupError('There is no demo with a live STRIPE_SECRET_KEY. Unset it');
  const takesTrials = await new ApiClient().saga('order').then(
    ({ info }) => info.trials.length > 0,
    () => false,
  );
  if (takesTrials && allowsTrials(config)) return placeOrders(config);

  const given = { ...(await freePorts('SERVICES_PORT')), SAGA_MODE: config.SAGA_MODE, LOG_LEVEL: 'error' };
  await withThrowawayApp(shopApp, (_url, env) => placeOrders(loadConfig(env)), given);
}

async function placeOrders(config: Config) {
  const api = await new ApiClient(config.env).saga('order');
  const warehouse = new ApiClient({}, config.services.warehouse.base);
  const run = randomBytes(3).toString('hex');
  const own = (name: string | number) => `${name}-${run}`;
  for (const [sku, quantity] of Object.entries(stock)) {
    await warehouse.call('PUT', `/stock/${own(sku)}`, JSON.stringify({ quantity }));
  }

  async function entries(service: 'payments' | 'loyalty', number: number, field: string) {
    const values = [];
    for await (const entry of readBooks(config.services[service].url, { orderId: own(number) }))
      values.push(Number(entry[field]));
    return values;
  }

  const payments: number[] = [];
  const points: number[] = [];
  for (const { number, sku, amount, city, loyaltyCard } of orders) {
    const items = [{ sku: own(sku), quantity: 1 }];
    const order = {
      id: own(number),
      items,
      amount,
      currency: 'EUR',
      paymentMethod: 'pm_ok',
      address: { city },
      loyaltyCard,
    };
    const state = await api.place(order, 30);
    const steps = state.log.map((entry) => {
      const moved = (entry.result as { points?: number } | undefined)?.points;
      return `${markOf(entry)} ${entry.step}${moved ? ` (${moved > 0 ? '+' : '−'}${Math.abs(moved)})` : ''}`;
    });
    console.log(
      `Order ${number}: ${sku}, ${amount / 100} €, ${city}${loyaltyCard ? ', loyalty card' : ''} (id ${state.id})`,
    );
    console.log(
      `  ${steps.join(', ')}\n  ${state.status}${state.reason ? `: ${state.reason.detail}` : ''}\n`,
    );
    payments.push(...(await entries('payments', number, 'amount')));
    points.push(...(await entries('loyalty', number, 'points')));
  }

  const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
  const left = await warehouse.call<Record<string, number>>('GET', '/stock');
  console.log(`The books
  charged: ${sum(payments) / 100} € (entries: ${payments.map((amount) => amount / 100).join(', ')})
  points:  ${sum(points)}
  stock:   ${Object.keys(stock)
    .map((sku) => `${left[own(sku)]} ${sku}`)
    .join(', ')}`);
}
