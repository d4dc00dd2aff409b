import { fileURLToPath } from 'node:url';
import { defineApp, defineSaga, z } from 'temporal-saga/app';
import { createActivities, type Claim } from './activities.js';
import { booksOf } from './provider.js';
import { stepsWithin } from './workflow.js';

export const claim = defineSaga<Claim>({
  name: 'claim',
  workflowType: 'claimWorkflow',
  steps: stepsWithin(),
  input: z.strictObject({
    id: z.string(),
    policy: z.string().optional(),
    decideWithinMs: z.int().positive().optional(),
    lostAnswers: z.int().nonnegative().optional(),
  }),
  example: { id: 'S-4711', policy: 'P-2209' },
  labels: {
    car: { do: 'rent car', undo: 'cancel rental car' },
    hotel: { do: 'book hotel', undo: 'cancel hotel' },
    approval: { do: 'adjuster’s decision' },
    letter: { do: 'send letter' },
  },
  about: ({ policy }) => ({ who: policy && `Holder of policy ${policy}` }),
  books: { car: booksOf('rental'), hotel: booksOf('hotel'), letter: booksOf('post') },
});

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: createActivities,
  sagas: [claim],
});
