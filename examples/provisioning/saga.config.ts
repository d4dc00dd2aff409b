import { fileURLToPath } from 'node:url';
import { defineApp, defineSaga, z } from 'temporal-saga/app';
import { createActivities, type Site } from './activities.js';
import { booksOf } from './provider.js';
import { networkSteps, steps } from './workflow.js';

const cloud = booksOf('cloud');

const site = defineSaga<Site>({
  name: 'site',
  workflowType: 'siteWorkflow',
  steps,
  input: z.strictObject({ id: z.string(), imageBlocks: z.int().min(0), overBudget: z.boolean().optional() }),
  example: { id: 'blog', imageBlocks: 100 },
  books: { server: cloud, dns: booksOf('dns'), billing: cloud },
});

// The app would serve the child without this definition, but could not reconcile its books.
const network = defineSaga({
  name: 'network',
  workflowType: 'networkWorkflow',
  steps: networkSteps,
  canStart: false,
  taskQueue: 'sites',
  books: { subnet: cloud, firewall: cloud },
});

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflow.ts', import.meta.url)),
  activities: () => createActivities(),
  sagas: [site, network],
});
