import { z } from 'zod';
import { Refusal } from '../saga/service/index.js';
import { defineService } from './service.js';

export const delivery = defineService({
  request: z.object({ address: z.object({ city: z.string().optional() }) }),
  do({ address: { city } }) {
    if (city?.toLowerCase() === 'vidin') throw new Refusal('no_courier', `no courier to ${city}`);
    return { city };
  },
  undo: () => ({}),
});
