import { fileURLToPath } from 'node:url';
import { defineApp } from 'temporal-saga/app';
import * as activities from './activities.js';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities,
  sagas: [{ name: 'payroll', workflowType: 'payrollWorkflow' }],
});
