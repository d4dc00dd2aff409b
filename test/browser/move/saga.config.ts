// An app with a child saga and an event, which the shop lacks.
import { fileURLToPath } from 'node:url';
import { defineApp } from 'temporal-saga/app';
import { steps } from './workflows.js';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities: { act: async (input) => input, revert: async () => {} },
  sagas: [{ name: 'move', workflowType: 'moveWorkflow', steps }],
});
