import { call } from './api.js';
import { $, linkTo, onSubmit, say } from './dom.js';

const times = { refuse: undefined, fail: 2, stall: 1, lose_reply: 2 };

async function placeOrder({ city, step, kind, undo }) {
  const id = `try-${Date.now().toString(36)}`;
  if (step) await call('PUT', `/faults/${id}`, { step, kind, times: times[kind] });
  // Refused once, so that it calls a person at once and a retry settles it.
  if (undo) await call('PUT', `/faults/${id}`, { step: undo, action: 'undo', kind: 'refuse', times: 1 });
  await call('POST', '/orders', {
    id,
    items: [{ sku: 'mug', quantity: 2 }],
    amount: 2400,
    currency: 'EUR',
    paymentMethod: 'pm_ok',
    address: { city },
    email: 'ana@example.com',
    loyaltyCard: 'L-7',
  });
  location.hash = linkTo(id);
}

onSubmit($('playground').querySelector('form'), (fields) =>
  placeOrder(fields).catch((error) => say($('trouble'), error.message)),
);
