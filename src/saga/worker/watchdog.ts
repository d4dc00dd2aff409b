import { log } from '@temporalio/activity';
import {
  ScheduleAlreadyRunning,
  WorkflowExecutionAlreadyStartedError,
  type Client,
} from '@temporalio/client';
import { Finder, quoted } from '../client/list.js';
import { readState } from '../client/read.js';
import type { SagaEvent } from '../model/protocol.js';

export async function scheduleWatchdog(client: Client, taskQueue: string, every: number) {
  const scheduleId = `saga-watchdog-${taskQueue}`;
  const spec = { intervals: [{ every }] };
  try {
    await client.schedule.create({
      scheduleId,
      spec,
      action: { type: 'startWorkflow', workflowType: 'sagaWatchdog', taskQueue },
      policies: { catchupWindow: '1 minute' },
    });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    await client.schedule.getHandle(scheduleId).update((schedule) => ({ ...schedule, spec }));
  }
}

/** Raises the alerts of a task queue's terminated and stalled runs, which run no code of their own. */
export class Watchdog {
  private readonly finder: Finder;
  private readonly alerted = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly taskQueue: string,
  ) {
    this.finder = new Finder(client);
  }

  async alertStopped() {
    const { client, taskQueue, finder } = this;
    const query = `TaskQueue = ${quoted(taskQueue)} AND ${await finder.stopped()}`;
    for await (const { id, runId, workflowType, since } of finder.all(query)) {
      // The id makes it one alert, however many workers look.
      const workflowId = `saga-event:${id}:${runId}:${since}`;
      if (this.alerted.has(workflowId)) continue;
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
      this.alerted.add(workflowId);
    }
  }

  /** Under a retention of years, a run a minute would bury the sagas. */
  async deleteOwnRuns() {
    const { workflow, workflowService, options } = this.client;
    const query = `TaskQueue = ${quoted(this.taskQueue)} AND WorkflowType = 'sagaWatchdog' AND ExecutionStatus = 'Completed'`;
    for await (const { workflowId, runId } of workflow.list({ query })) {
      await workflowService
        .deleteWorkflowExecution({ namespace: options.namespace, workflowExecution: { workflowId, runId } })
        .catch((error: unknown) => log.debug('Could not delete an old watchdog run', { error }));
    }
  }
}
