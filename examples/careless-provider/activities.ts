import { NeedsPerson, Refusal, type Call, type Undo } from 'temporal-saga/worker';
import type { CarelessProvider } from './provider.js';

export const createActivities = (provider: CarelessProvider) => ({
  // The key goes along as the reference: the only way to find the payment if the answer is lost.
  pay: (_: void, { key }: Call) => provider.pay(key),

  async refund({ key, result }: Undo<void, { id: number }>) {
    const payments = await provider.search(result ? { id: result.id } : { reference: key });
    // The request may still be on its way, and this provider would not refuse it.
    if (payments.length === 0)
      throw new NeedsPerson('cannot_tell', `no payment has the reference ${key} yet`);
    // An earlier try of this undo may have refunded already.
    for (const { id, refunds } of payments) if (refunds === 0) await provider.refund(id);
    return { refunded: payments.map(({ id }) => id) };
  },

  async ship() {
    throw new Refusal('sold_out', 'nothing to ship');
  },
});

export type Activities = ReturnType<typeof createActivities>;
