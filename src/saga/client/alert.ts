import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import type { SagaEvent } from '../model/protocol.js';

/** Raises an alert for a saga that cannot raise its own. Those with the same `eventId` are one. */
export async function raiseAlert(
  client: Client,
  { eventId, taskQueue }: { eventId: string; taskQueue: string },
  alert: Omit<SagaEvent, 'type' | 'at'>,
) {
  const event: SagaEvent = { type: 'needs_attention', at: new Date().toISOString(), ...alert };
  await client.workflow
    .start('sagaEvent', {
      workflowId: eventId,
      taskQueue,
      args: [event],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    })
    .catch((error: unknown) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    });
}
