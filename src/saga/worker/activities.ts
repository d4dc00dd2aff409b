import { Context } from '@temporalio/activity';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { Finder, quoted } from '../client/list.js';
import { readRun, readState } from '../client/read.js';
import { abandon, merge } from '../model/journal.js';
import { attributes, type LibraryActivities, type SagaEvent } from '../model/protocol.js';

export interface EventOptions {
  /** Gets each event at least once: if it throws, it is called again with the same `id`, for up to a week. */
  onEvent?(event: SagaEvent, id: string): Promise<void>;
  /** Raises outcome events also for sagas that were started without a `SagaClient`. */
  outcomeEvents?: boolean;
}

export function libraryActivities({ onEvent, outcomeEvents = false }: EventOptions): LibraryActivities {
  const alerted = new Set<string>();
  return {
    sagaRemember: async (value) => value,
    sagaDeliver: async (event, id) => onEvent?.(event, id),

    async sagaRecall() {
      const { client, info } = Context.current();
      const { workflowId, runId } = info.workflowExecution!;
      const others = [];
      for await (const run of client.workflow.list({ query: `WorkflowId = ${quoted(workflowId)}` })) {
        if (run.runId !== runId) others.push(run);
      }
      others.sort((a, b) => Number(a.closeTime ?? Infinity) - Number(b.closeTime ?? Infinity));
      const earlier = await Promise.all(others.map((run) => readRun(client, workflowId, run.runId)));
      // Lists lag, but this run's own history names the run that it takes over from.
      const own = await readRun(client, workflowId, runId);
      const journals = [...earlier.map((run) => abandon(run.journal)), own.journal];
      return { runId, journal: journals.reduce((a, b) => merge(a, b)), outcomeEvents };
    },

    async sagaAlertStopped() {
      const { client, info } = Context.current();
      const { taskQueue } = info;
      const finder = new Finder(client);
      const onQueue = `TaskQueue = ${quoted(taskQueue)}`;
      const query = `${onQueue} AND ${attributes.status.name} IS NOT NULL AND ${await finder.stopped()}`;
      for await (const { id, runId, workflowType, since } of finder.all(query)) {
        const workflowId = `saga-event:stopped:${runId}:${since}`;
        if (alerted.has(workflowId)) continue;
        const { reason, open } = await readState(client, id);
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
