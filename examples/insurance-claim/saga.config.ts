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
    decideWithinMs: z.int().positive().optional(),
    lostAnswers: z.int().nonnegative().optional(),
  }),
  example: { id: 'S-4711' },
  books: { car: booksOf('rental'), hotel: booksOf('hotel'), letter: booksOf('post') },
});

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: createActivities,
  sagas: [claim],
});
