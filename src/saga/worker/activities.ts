import { Context } from '@temporalio/activity';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { Finder, quoted } from '../client/list.js';
import { readState } from '../client/read.js';
import { readRun } from '../client/runs.js';
import type { LibraryActivities, SagaEvent } from '../model/protocol.js';

export interface EventOptions {
  /** Gets each event at least once: if it throws, it is called again with the same `id`, for up to a week. */
  onEvent?(event: SagaEvent, id: string): Promise<void>;
  /** Raises outcome events also for sagas that were started without a `SagaClient`. */
  outcomeEvents?: boolean;
}

export function libraryActivities({ onEvent, outcomeEvents = false }: EventOptions): LibraryActivities {
  const alerted = new Set<string>();
  let finder: Finder | undefined;
  return {
    sagaRemember: async (value) => value,
    sagaDeliver: async (event, id) => onEvent?.(event, id),

    async sagaRecall() {
      const { client, info } = Context.current();
      const { workflowId, runId } = info.workflowExecution!;
      return { runId, journal: (await readRun(client, workflowId, runId)).journal, outcomeEvents };
    },

    async sagaAlertStopped() {
      const { client, info } = Context.current();
      const { taskQueue } = info;
      finder ??= new Finder(client);
      const onQueue = `TaskQueue = ${quoted(taskQueue)}`;
      const query = `${onQueue} AND  ${await finder.stopped()}`;
      for await (const { id, runId, workflowType, since } of finder.all(query)) {
        const workflowId = `saga-event:stopped:${runId}:${since}`;
        if (alerted.has(workflowId)) continue;
        // A run that cannot be read, for want of a key say, needs a person all the more.
        const { reason, open } = await readState(client, id).catch((error: unknown) => ({
          reason: undefined,
          open: [
            { step: 'workflow', action: 'undo', since: since!, lastError: `unreadable: ${error}` } as const,
          ],
        }));
        if (open.length === 0) continue;
        const at = new Date().toISOString();
        const event: SagaEvent = { type: 'needs_attention', sagaId: id, workflowType, at, reason, open };
        await client.workflow
          .start('sagaEvent', {
            workflowId,
            taskQueue,
            args: [event],
            workflowIdReusePolicy: 'REJECT_DUPLICATE',
          })
          .catch((error: unknown) => {
            if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
          });
        alerted.add(workflowId);
      }

      // Under a retention of years, a run a minute would bury the sagas.
      const finished = `${onQueue} AND WorkflowType = 'sagaWatchdog' AND ExecutionStatus = 'Completed'`;
      for await (const { workflowId, runId } of client.workflow.list({ query: finished })) {
        await client.workflowService
          .deleteWorkflowExecution({ namespace: info.namespace, workflowExecution: { workflowId, runId } })
          .catch((error: unknown) =>
            Context.current().log.debug('Could not delete an old watchdog run', { error }),
          );
      }
    },
  };
}
