import { print } from '../support/print.js';
import { startExample } from '../support/worker.js';
import { openProviders } from './activities.js';

const example = await startExample(
  new URL('workflow.ts', import.meta.url),
  (await openProviders()).activities,
);
const trips = example.sagas('tripWorkflow');

for (const refusedBy of [undefined, 'room', 'card']) {
  const id = refusedBy ? `no-${refusedBy}` : 'all-is-well';
  await trips.start(id, [{ refusedBy }]);
  print(id, await trips.wait(id));
}
await example.stop();
