// The provisioning example's worker, as a process that a test can kill.
import { createActivities } from '../../examples/provisioning/activities.js';
import { createWorker, workflowsOf } from './worker.js';

const { worker } = await createWorker(process.argv[2], workflowsOf('provisioning'), await createActivities());
console.log('ready');
await worker.run();
