import { z } from 'zod';
import { defineService } from './service.js';

const AMOUNT_PER_POINT = 1000;

export const loyalty = defineService({
  request: z.object({ loyaltyCard: z.string(), amount: z.int().nonnegative() }),
  do: ({ loyaltyCard, amount }) => ({ loyaltyCard, points: Math.floor(amount / AMOUNT_PER_POINT) }),
  undo: ({ loyaltyCard, points }) => ({ loyaltyCard, points: -points }),
});
