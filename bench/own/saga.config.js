// A user's own saga, with no tuning. It shares only the shop's schema and HTTP activities.
import { fileURLToPath } from 'node:url';
import { defineApp } from 'temporal-saga/app';
import { createActivities } from '../../dist/activities/index.js';
import { orderSchema } from '../../dist/shop/order.js';
import { loadConfig } from '../../dist/shop/settings.js';
import { steps } from './workflows.ts';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities: createActivities(loadConfig()),
  sagas: [{ name: 'order', workflowType: 'purchaseWorkflow', input: orderSchema, steps }],
});
