import { fileURLToPath } from 'node:url';
import { defineApp, z } from 'temporal-saga/app';
import { createActivities } from './activities.js';
import { CarelessProvider, losses } from './provider.js';
import { steps } from './workflow.js';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: createActivities(new CarelessProvider()),
  sagas: [
    {
      name: 'purchase',
      workflowType: 'purchaseWorkflow',
      steps,
      input: z.strictObject({ id: z.string(), lose: z.enum(losses).optional() }),
      example: { id: 'P-1', lose: 'payment answer' },
    },
  ],
});
