import { hasTokens } from '../api/access.js';
import { main } from '../common/main.js';
import { STAND_IN_NOTICE } from '../services/start.js';
import { temporalSettings } from '../temporal/connection.js';
import { startStack } from './stack.js';

export function start() {
  return main(async (config, onStop) => {
    const { url, bundled, running } = await startStack(config, onStop);
    const addresses = {
      'Console and API': url,
      'API docs': `${url}/docs`,
      'Temporal Web UI': config.WEB_UI_URL,
      Temporal: temporalSettings(config).connectionOptions.address,
      ...Object.fromEntries(bundled.map((name) => [name, config.services[name].url])),
    };
    const order = {
      id: '1001',
      items: [{ sku: 'mug', quantity: 1 }],
      amount: 1200,
      currency: 'EUR',
      paymentMethod: 'pm_ok',
      address: { city: 'Sofia' },
    };
    const token = hasTokens(config)
      ? ` -H "Authorization: Bearer $${config.API_TOKEN ? 'API' : 'OPERATOR'}_TOKEN"`
      : '';
    const lines = [
      `temporal-saga is ready, in ${config.SAGA_MODE} mode. Ctrl-C stops it.\n`,
      ...Object.entries(addresses).flatMap(([name, address]) =>
        address ? `  ${name.padEnd(17)}${address}` : [],
      ),
      ...(bundled.length > 0 ? [`\n${STAND_IN_NOTICE}`] : []),
      '\nPlace an order:\n',
      `curl ${url}/orders${token} -H 'Content-Type: application/json' -H 'Prefer: wait=10' -d '${JSON.stringify(order)}'\n`,
    ];
    console.log(lines.join('\n'));
    await running;
  });
}
