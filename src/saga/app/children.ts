import { kebabCase } from 'change-case';
import type { SagaDefinition } from '../client/definition.js';

/**
 * A child saga can need a person like any other, so the app serves each that runs on its own task queues.
 * One that the config does not list gets a definition that is named after its workflow type.
 */
export function withChildren(given: SagaDefinition[]): SagaDefinition[] {
  const sagas = given.map((saga) => ({ ...saga }));
  const taskQueues = given.map(({ taskQueue }) => taskQueue);
  const seen = new Set<string>();
  const parents = given.map(({ steps, taskQueue }) => ({ steps, taskQueue }));
  for (const parent of parents) {
    for (const { child } of Object.values(parent.steps ?? {})) {
      if (!child) continue;
      const { workflowType, steps, taskQueue = parent.taskQueue! } = child;
      const place = JSON.stringify([workflowType, taskQueue]);
      if (seen.has(place) || !taskQueues.includes(taskQueue)) continue;
      seen.add(place);
      const ofType = sagas.filter((saga) => saga.workflowType === workflowType);
      const [listed] = ofType;
      parents.push({ steps: steps ?? listed?.steps, taskQueue });
      if (!listed)
        sagas.push({ name: nameFor(workflowType, sagas), workflowType, steps, taskQueue, canStart: false });
      else if (!ofType.some((saga) => saga.taskQueue === taskQueue))
        listed.alsoOn = [...(listed.alsoOn ?? []), taskQueue];
    }
  }
  return sagas;
}

function nameFor(workflowType: string, taken: SagaDefinition[]) {
  const name = kebabCase(workflowType).replace(/-(workflow|saga)$/, '');
  return taken.some((saga) => kebabCase(saga.name) === name) ? `child-${name}` : name;
}
