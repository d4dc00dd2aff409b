import { afterAll, beforeAll } from 'vitest';
import { startShop } from './shop.js';

/** A shop for the tests of this suite. */
export function useShop(...options: Parameters<typeof startShop>) {
  const shop = {} as Awaited<ReturnType<typeof startShop>>;
  beforeAll(async () => void Object.setPrototypeOf(shop, await startShop(...options)));
  afterAll(() => shop.stop());
  return shop;
}
