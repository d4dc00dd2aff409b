import { afterAll, beforeAll } from 'vitest';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { loadConfig } from '../../src/shop/settings.js';
import { freePorts } from './orders.js';
import { startPart } from './program.js';
import { apiAt, booksOf, scratchFolder } from './shop.js';

/** What `npm start` gives a new user. It has no wire, so it offers trials, and it has the Web UI. */
export function useWholeShop(settings = {}) {
  const { onStop, stop } = shutdownSteps();
  const shop = {} as ReturnType<typeof apiAt> & { config; books(orderId): Promise<object> };
  beforeAll(async () => {
    const env = { ...(await freePorts()), DATA_DIR: await scratchFolder(onStop), ...settings };
    const [config, program] = [loadConfig(env), await startPart('start', env)];
    onStop(() => program.stop());
    Object.assign(shop, apiAt(`http://127.0.0.1:${config.PORT}`, config.OPERATOR_TOKEN), {
      config,
      books: (orderId) => booksOf(config, orderId),
    });
  });
  afterAll(stop);
  return shop;
}
