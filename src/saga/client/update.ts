import { setTimeout } from 'node:timers/promises';
import {
  ApplicationFailure,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type Client,
} from '@temporalio/client';
import { rejections } from '../model/protocol.js';
import { grpc, grpcCodeOf, SagaRejection } from './errors.js';

const TRIES = 5;

/** Sends an update and waits for its answer. Undefined if the run had closed. */
export async function sendUpdate<T>(
  client: Client,
  id: string,
  name: string,
  input?: unknown,
): Promise<{ answer: T } | undefined> {
  for (let tries = 1; ; tries++) {
    try {
      return {
        answer: await client.workflow.getHandle(id).executeUpdate<T, [unknown]>(name, { args: [input] }),
      };
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      if (error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure) {
        const { type, message } = error.cause;
        if (type === 'AcceptedUpdateCompletedWorkflow') return undefined;
        throw new SagaRejection(type === rejections.invalid ? 'invalid' : 'conflict', message);
      }
      // The server drops an update with its workflow task, as when an event arrives while that task ends the run.
      if (grpcCodeOf(error) !== grpc.failedPrecondition || tries === TRIES) throw error;
      await setTimeout(50 * tries);
    }
  }
}
