import { Context } from '@temporalio/activity';
import { readRun } from '../client/runs.js';
import type { LibraryActivities, SagaEvent } from '../model/protocol.js';
import { Watchdog } from './watchdog.js';

export interface EventOptions {
  /** Gets each event at least once: if it throws, it is called again with the same `id`, for up to a week. */
  onEvent?(event: SagaEvent, id: string): Promise<void>;
  /** Raises outcome events also for sagas that were started without a `SagaClient`. */
  outcomeEvents?: boolean;
}

export function libraryActivities({ onEvent, outcomeEvents = false }: EventOptions): LibraryActivities {
  let watchdog: Watchdog | undefined;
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
      watchdog ??= new Watchdog(client, info.taskQueue);
      await watchdog.alertStopped();
      await watchdog.deleteOwnRuns();
    },
  };
}
