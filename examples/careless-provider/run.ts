import app from './saga.config.js';
import { print, tell } from './story.js';

await tell(app, async (purchases) => {
  for (const purchase of [
    { id: 'answered' },
    { id: 'answer-lost', lose: 'payment answer' },
    { id: 'request-lost', lose: 'payment request' },
  ]) {
    await purchases.place(JSON.stringify(purchase), 0);
    await print(purchases, purchase.id);
  }
});
