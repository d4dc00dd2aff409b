import { fileURLToPath } from 'node:url';
import { defineApp } from 'temporal-saga/app';
import * as claims from './insurance-claim/activities.js';
import { claim } from './insurance-claim/saga.config.js';
import * as trips from './trip/activities.js';
import { trip } from './trip/saga.config.js';

export default defineApp({
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities: async () => ({ ...(await claims.createActivities()), ...(await trips.createActivities()) }),
  sagas: [claim, trip],
});
