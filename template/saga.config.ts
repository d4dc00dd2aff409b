import { fileURLToPath } from 'node:url';
import { defineApp, z } from 'temporal-saga/app';
import * as activities from './activities.js';
import { steps } from './workflows.js';

const input = z.strictObject({ id: z.string(), seat: z.string(), price: z.number().nonnegative() });
const example = { id: '1', seat: '7', price: 40 };

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities,
  sagas: [{ name: 'ticket', workflowType: 'ticketWorkflow', steps, input, example }],
});
