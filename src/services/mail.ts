import { z } from 'zod';
import { defineService } from './service.js';

/** Sends nothing: a mail is an entry in its books. */
export const mail = defineService({
  request: z.object({ email: z.string() }),
  do: ({ email }) => ({ email }),
});
