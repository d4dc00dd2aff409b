import { AsyncLocalStorage } from 'node:async_hooks';
import { Context } from '@temporalio/activity';
import { callBehind, type Call } from '../model/call.js';

/** The call of each activity that the plugin has seen. */
export const calls = new WeakMap<Context, Call>();

/** The calls of a batch share their activity's context. */
export const callInBatch = new AsyncLocalStorage<Call>();

/** Without the plugin, only an activity with its own arguments on another queue can tell, by its id. */
export const callOf = (context: Context) =>
  calls.get(context) ??
  callInBatch.getStore() ??
  callBehind(context.info.activityId, context.info.workflowExecution?.workflowId);

/** Whether a saga called the running activity, as against a workflow that calls it directly. */
export const inStep = () => callOf(Context.current()) !== undefined;

/** The running activity's `Call`, for one that is declared with `args` or `undoArgs` and so gets none. */
export function currentStep(): Call {
  const call = callOf(Context.current());
  if (call) return call;
  throw new Error(
    'No saga called this activity, or its Call is its last argument. Check with inStep() first',
  );
}
