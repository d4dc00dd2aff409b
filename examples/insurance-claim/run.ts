import { print } from '../support/print.js';
import { startExample } from '../support/worker.js';
import { openFirms } from './activities.js';

const firms = await openFirms();
const example = await startExample(new URL('workflow.ts', import.meta.url), firms.activities);
const claims = example.sagas('claimWorkflow');

firms.lostAnswers.set('S-4711', 1);
await claims.start('S-4711', [{ number: 'S-4711' }]);
let state;
do state = await claims.wait('S-4711', { timeoutMs: 200 });
while (state.log.at(-1)?.step !== 'approval');
print('Waiting for a decision', state);

await claims.resolve('S-4711', { step: 'approval', outcome: 'refused', by: 'adjuster', note: 'not covered' });
print('Denied', await claims.wait('S-4711'));
await example.stop();
