import { createHash } from 'node:crypto';
import { Context } from '@temporalio/activity';
import type { LibraryActivities, SagaEvent } from '../model/protocol.js';
import type { Breakers } from './breaker.js';
import * as family from './family.js';
import { recall, summarizeRun } from './recall.js';
import { Watchdog } from './watchdog.js';

export interface EventOptions {
  /** Gets each event at least once: if it throws, it is called again for up to a week. A repeat has the same `id`. */
  onEvent?(event: SagaEvent, id: string): Promise<void>;
  /** Raises outcome events also for sagas that were started without a `SagaClient`. */
  outcomeEvents?: boolean;
}

export function libraryActivities(
  { onEvent, outcomeEvents = false }: EventOptions,
  breakers?: Breakers,
): LibraryActivities {
  return {
    ...family,
    sagaRemember: async (value) => value,
    sagaDeliver: async (event, id = eventId()) => onEvent?.(event, id),

    async sagaRecall(from) {
      const { client, info } = Context.current();
      return { ...(await recall(client, info.workflowExecution!, from)), outcomeEvents };
    },

    sagaSummarizeRun: () => summarizeRun(Context.current().client, Context.current().info.workflowExecution!),

    async sagaAlertStopped() {
      const { client, info, log } = Context.current();
      await new Watchdog(client, info.taskQueue, log).attendStopped();
    },

    async sagaAwaitRecovery(outage) {
      breakers?.of(Context.current()).awaitRecovery(Context.current(), outage);
    },
  };
}

/** It follows from what the event is, not from the run that raised it, so it outlasts Temporal's retention. */
function eventId() {
  const { namespace, workflowExecution } = Context.current().info;
  return createHash('sha256')
    .update(`${namespace} ${workflowExecution!.workflowId}`)
    .digest('hex')
    .slice(0, 32);
}
