import { parseArgs } from 'node:util';
import { shutdownSteps } from '../src/saga/app/process.js';
import { benchLarge } from './large/run.js';
import { benchOrders } from './orders.js';

const { values } = parseArgs({
  options: {
    only: { type: 'string' },
    contender: { type: 'string' },
    rounds: { type: 'string', default: '5' },
    seconds: { type: 'string', default: '7' },
    clients: { type: 'string', default: '32' },
    chart: { type: 'string' },
  },
});
const [rounds, seconds, clients] = [values.rounds, values.seconds, values.clients].map(Number);

const parts = {
  orders: (onStop) => benchOrders(onStop, { ...values, rounds, seconds, clients }),
  wide: (onStop) => benchLarge(onStop, { sizes: false }),
  large: benchLarge,
};
if (values.only && !(values.only in parts))
  throw new Error(`--only must be one of ${Object.keys(parts).join(', ')}`);

for (const name of values.only ? [values.only] : ['orders', 'large']) {
  const { onStop, stop } = shutdownSteps();
  process.once('SIGINT', () => stop().then(() => process.exit(1)));
  await parts[name](onStop).finally(stop);
}
