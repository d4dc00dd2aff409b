import { status } from '@grpc/grpc-js';
import {
  ApplicationFailure,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type Client,
} from '@temporalio/client';
import pRetry from 'p-retry';
import { rejections } from '../model/protocol.js';
import { grpcCodeOf, SagaRejection } from '../history/errors.js';

/** Sends an update and waits for its answer. Undefined if the run had closed. */
export async function sendUpdate<T>(
  client: Client,
  id: string,
  name: string,
  input?: unknown,
): Promise<{ answer: T } | undefined> {
  const send = () => client.workflow.getHandle(id).executeUpdate<T, [unknown]>(name, { args: [input] });
  // The server drops an update with its workflow task, as when an event arrives while that task ends the run.
  const shouldRetry = ({ error }: { error: Error }) => grpcCodeOf(error) === status.FAILED_PRECONDITION;
  try {
    return { answer: await pRetry(send, { retries: 4, minTimeout: 50, factor: 1.5, shouldRetry }) };
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    if (!(error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure))
      throw error;
    const { type, message } = error.cause;
    if (type === 'AcceptedUpdateCompletedWorkflow') return undefined;
    throw new SagaRejection(type === rejections.invalid ? 'invalid' : 'conflict', message);
  }
}
