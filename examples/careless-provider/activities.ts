import { NeedsPerson, Refusal, type Call, type Undo } from 'temporal-saga/worker';
import type { CarelessProvider, Loss } from './provider.js';

export interface Purchase {
  id: string;
  lose?: Loss;
}

export const createActivities = (provider: CarelessProvider) => ({
  // The key goes along as the reference: the only way to find the payment if the answer is lost.
  pay: ({ lose }: Purchase, { key }: Call) => provider.pay(key, lose),

  async refund({ key, input, result }: Undo<Purchase, { id: string }>) {
    const payments = await provider.search(result ? { id: result.id } : { reference: key });
    // The request may still be on its way, and this provider would not refuse it.
    if (payments.length === 0)
      throw new NeedsPerson('cannot_tell', `no payment has the reference ${key} yet`);
    // An earlier try of this undo may have refunded already.
    for (const { id, refunds } of payments) if (refunds === 0) await provider.refund(id, input?.lose);
    return { refunded: payments.map(({ id }) => id) };
  },

  async ship() {
    throw new Refusal('sold_out', 'nothing to ship');
  },
});

export type Activities = ReturnType<typeof createActivities>;
