// A name that is misspelled would otherwise show only when a saga needs it, which for an undo may be never.
import { AsyncLocalStorage } from 'node:async_hooks';
import { runInNewContext } from 'node:vm';
import type { WorkflowBundleOption } from '@temporalio/worker';
import type { NamedSaga } from '../client/definition.js';
import { mistakeInExports } from '../model/protocol.js';
import { SetupError } from '../model/setup-error.js';

/** `taskQueues` are those that the app's workers serve. */
export function assertActivitiesExist(sagas: NamedSaga[], activities: object, taskQueues: string[]) {
  // Temporal hands any unknown activity to one that is named `default`.
  if ('default' in activities) return;
  const isMissing = (name?: string, taskQueue?: string) =>
    name !== undefined && !(name in activities) && (!taskQueue || taskQueues.includes(taskQueue));
  for (const { name, steps = {} } of sagas) {
    for (const [step, { activity, undo, child, options }] of Object.entries(steps)) {
      const missing =
        (isMissing(activity, options.taskQueue) && activity) ||
        (isMissing(undo, options.undo?.taskQueue ?? options.taskQueue) && undo);
      if (missing && !child)
        throw new SetupError(
          `The step ${step} of the saga ${name} needs the activity ${missing}, which the config's activities lack`,
        );
    }
  }
}

export function assertWorkflowsExist(sagas: NamedSaga[], bundle: WorkflowBundleOption) {
  const exported = 'code' in bundle ? exportsOf(bundle.code) : undefined;
  if (!exported || exported.includes('default')) return;
  for (const { name, workflowType } of sagas) {
    if (!exported.includes(workflowType))
      throw new SetupError(
        `The saga ${name} needs the workflow ${workflowType}, but workflowsPath exports only ${exported.join(', ')}`,
      );
  }
  const mistake = mistakeInExports((name) => exported.includes(name));
  if (mistake) throw new SetupError(mistake);
}

/** The SDK has no way to ask this. Undefined for a bundle that loads only in the SDK's real sandbox. */
function exportsOf(code: string): string[] | undefined {
  const globals = {
    AsyncLocalStorage,
    TextEncoder,
    TextDecoder,
    URL,
    AbortController,
    __webpack_module_cache__: {},
  };
  try {
    return runInNewContext(`${code}\n;Object.keys(__TEMPORAL__.importWorkflows())`, globals, {
      displayErrors: false,
    });
  } catch {
    return undefined;
  }
}
