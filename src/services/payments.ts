import { z } from 'zod';
import { Refusal } from '../saga/service/index.js';
import { defineService } from './service.js';

export const payments = defineService({
  request: z.object({ amount: z.int().positive(), currency: z.string(), paymentMethod: z.string() }),
  takesMs: ({ paymentMethod }) =>
    paymentMethod === 'pm_slow' ? 10_000 : paymentMethod === 'pm_pending' ? Infinity : 0,
  do({ amount, currency, paymentMethod }) {
    if (paymentMethod === 'pm_declined') throw new Refusal('card_declined', 'the card was declined');
    return { amount, currency };
  },
  undo: ({ amount, currency }) => ({ amount: -amount, currency }),
});
