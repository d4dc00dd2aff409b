import { WorkflowUpdateRPCTimeoutOrCancelledError, type Client } from '@temporalio/client';
import { NamespaceNotFoundError } from '@temporalio/common';
import type { ErrorRequestHandler } from 'express';
import { log } from '../common/log.js';
import { Problem } from '../common/problems.js';
import { grpcCodeOf } from '../saga/history/errors.js';
import { SagaNotFound, SagaRejection } from '../saga/client/index.js';
import { UnreadablePayload } from '../temporal/encryption.js';

export const QUICKLY_MS = 3000;
/** Lists may have to wait their turn at a server that limits them. */
export const LIST_MS = 9000;

export const unavailable = (detail: string) => new Problem(503, detail, { headers: { 'retry-after': '2' } });
const TOO_SLOW = 'Temporal, or a worker, did not answer in time. It is safe to ask again';

const WRONG_SETTING = 'Temporal turned the call down. Check TEMPORAL_NAMESPACE and the credentials';

/** Gives `work` a time limit that also covers the SDK's own retries. */
export async function within<T>(client: Client, ms: number, work: () => Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>(
    (_, reject) => (timer = setTimeout(() => reject(unavailable(TOO_SLOW)), ms)),
  );
  try {
    return await Promise.race([client.withDeadline(Date.now() + ms, work), late]);
  } finally {
    clearTimeout(timer);
  }
}

export const explainSagaErrors: ErrorRequestHandler = (error: Error, _request, _response, next) => {
  if (error instanceof SagaNotFound) return next(new Problem(404, 'There is no order with this id'));
  if (error instanceof SagaRejection)
    return next(new Problem(error.kind === 'invalid' ? 400 : 409, error.message));
  if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) return next(unavailable(TOO_SLOW));
  if (error instanceof UnreadablePayload)
    return next(unavailable(`The order cannot be read: ${error.message}`));
  const grpcCode = grpcCodeOf(error);
  if (error instanceof NamespaceNotFoundError) return next(unavailable(WRONG_SETTING));
  if (grpcCode === undefined) return next(error);
  if (grpcCode === 9)
    return next(unavailable('The run is stalled, and takes no request until its cause is fixed'));
  log.warn({ grpcCode, cause: error.message }, 'A call to Temporal failed');
  const isRefused = [5, 7, 16].includes(grpcCode);
  next(unavailable(isRefused ? WRONG_SETTING : 'Temporal is out of reach. It is safe to ask again'));
};
