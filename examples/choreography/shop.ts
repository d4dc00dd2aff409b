import { createActivities } from '../../src/activities/index.js';
import { anOrder, booksOf, startBundledServices } from '../../test/support/shop.js';
import { startExample, taskQueue } from '../support/worker.js';

/** The shop's own services and activities, with events in place of the order workflow. */
export async function startChoreography() {
  const services = await startBundledServices();
  const example = await startExample(
    new URL('workflow.ts', import.meta.url),
    createActivities(services.config),
  );
  return {
    order: (id, sku, city) => anOrder({ id, items: [{ sku, quantity: 1 }], address: { city } }),
    /** Resolves to the chain of events that followed. */
    publish: (event, order) =>
      example.client.workflow.execute(event, { workflowId: crypto.randomUUID(), taskQueue, args: [order] }),
    books: (id) => booksOf(services.config, id),
    stop: () => example.stop().then(services.stop),
  };
}
