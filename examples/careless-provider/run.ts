import { print } from '../support/print.js';
import { startExample } from '../support/worker.js';
import { createActivities } from './activities.js';
import { CarelessProvider } from './provider.js';

const provider = new CarelessProvider();
const example = await startExample(new URL('workflow.ts', import.meta.url), createActivities(provider));
const purchases = example.sagas('purchaseWorkflow');

for (const mishap of [undefined, 'answer lost', 'request lost'] as const) {
  const id = mishap ?? 'answered';
  provider.mishaps = [mishap];
  await purchases.start(id, []);
  print(id, await purchases.wait(id, { timeoutMs: 2000 }));
}
await example.stop();
