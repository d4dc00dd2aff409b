import { randomUUID } from 'node:crypto';
import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { fetchEvents } from '../history/runs.js';
import type { FaultKind } from './faults.js';

/** Does to a saga's run what a fault says, if the fault is of that sort. */
export async function disturb(client: Client, workflowId: string, kind: FaultKind) {
  const { namespace } = client.options;
  const handle = client.workflow.getHandle(workflowId);
  try {
    if (kind === 'cancel') await handle.cancel();
    if (kind === 'terminate') await handle.terminate('injected by the fault explorer');
    if (kind === 'reset') await reset(client, workflowId, 0);
    // Its next workflow task then replays the history, as on another worker.
    if (kind === 'lose-worker')
      await client.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId } });
  } catch (error) {
    // A try that has timed out may run on after the run has ended.
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

/** Resets a run to the start of one of its workflow tasks, counted from the end if `task` is negative. */
export async function reset(client: Client, workflowId: string, task: number) {
  const events = await fetchEvents(client, workflowId);
  await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: events.filter((event) => event.workflowTaskStartedEventAttributes).at(task)!
      .eventId,
    requestId: randomUUID(),
    reason: 'injected by the fault explorer',
  });
}
