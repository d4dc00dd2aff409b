// What a saga needs of the sandbox, and for which the SDK has no public function.
import { getActivator } from '@temporalio/workflow/lib/global-attributes';

/** The worker's payload converter, which may be the user's own. */
export const payloadConverter = () => getActivator().payloadConverter;

/** Whether the bundle has a workflow of this type. */
export const isExported = (workflowType: string) => workflowType in globalThis.__TEMPORAL__.importWorkflows();

/** An object that is this run's alone. The library's modules are shared between runs, and so is their state. */
export const thisRun = (): object => getActivator();

/** Closes or stalls the run as if its workflow had thrown this. Thrown for real, a user's `catch` would swallow it. */
export const closeRunWith = (thrown: unknown) => getActivator().handleWorkflowFailure(thrown);
