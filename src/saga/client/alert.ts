// Alerts for a saga that cannot raise its own. Each is a workflow, whose id makes a repeat of it none.
import { WorkflowExecutionAlreadyStartedError, type Client } from '@temporalio/client';
import { orIfNotFound } from '../history/errors.js';
import { readAlone } from '../history/runs.js';
import type { SagaEvent } from '../model/protocol.js';

type Alert = Omit<SagaEvent, 'type' | 'at'>;

/** False if there has been one with this `eventId`. */
export async function raiseAlert(
  client: Client,
  { eventId, taskQueue }: { eventId: string; taskQueue: string },
  alert: Alert,
) {
  const event: SagaEvent = { type: 'needs_attention', at: new Date().toISOString(), ...alert };
  try {
    await client.workflow.start('sagaEvent', {
      workflowId: eventId,
      taskQueue,
      args: [event],
      workflowIdReusePolicy: 'REJECT_DUPLICATE',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** A finished saga's history is closed, so its first late alert has an id by which its page can find it. */
const lateIdOf = (sagaId: string) => `saga-event:${sagaId}:late`;

/** For what goes wrong after a saga has ended. `subject` is the id of what failed, which `lastError` names too. */
export async function raiseLateAlert(
  client: Client,
  { subject, taskQueue }: { subject: string; taskQueue: string },
  alert: Alert,
) {
  const eventId = lateIdOf(alert.sagaId);
  if (await raiseAlert(client, { eventId, taskQueue }, alert)) return;
  const first = await lateAlertOf(client, alert.sagaId);
  if (!first?.lastError.includes(subject))
    await raiseAlert(client, { eventId: `${eventId}:${subject}`, taskQueue }, alert);
}

export async function lateAlertOf(client: Client, sagaId: string) {
  const run = await readAlone(client, lateIdOf(sagaId)).catch(orIfNotFound(undefined));
  return (run?.args[0] as SagaEvent | undefined)?.open[0];
}
