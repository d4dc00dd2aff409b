import { fileURLToPath } from 'node:url';
import { defineApp, defineSaga, z } from 'temporal-saga/app';
import { createActivities, type Trip } from './activities.js';
import { booksOf } from './provider.js';
import { steps } from './workflow.js';

export const trip = defineSaga<Trip>({
  name: 'trip',
  workflowType: 'tripWorkflow',
  steps,
  input: z.strictObject({ id: z.string(), refusedBy: z.enum(['flight', 'room', 'card']).optional() }),
  example: { id: 'T-1' },
  books: { flight: booksOf('airline'), room: booksOf('our-hotel'), card: booksOf('bank') },
});

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: createActivities,
  sagas: [trip],
});
