import { withThrowawayApp } from 'temporal-saga/app';
import { ApiClient } from 'temporal-saga/cli';
import app from './saga.config.js';

await withThrowawayApp(app, async (url) => {
  const purchases = await new ApiClient({}, url).saga('purchase');
  for (const purchase of [
    { id: 'answered' },
    { id: 'answer-lost', lose: 'payment answer' },
    { id: 'request-lost', lose: 'payment request' },
  ]) {
    await purchases.place(purchase);
    console.log(purchases.format(await purchases.settled(purchase.id)), '\n');
  }
});
