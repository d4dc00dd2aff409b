import { status } from '@grpc/grpc-js';
import { WorkflowUpdateRPCTimeoutOrCancelledError, type Client } from '@temporalio/client';
import { NamespaceNotFoundError } from '@temporalio/common';
import type { ErrorRequestHandler } from 'express';
import { grpcCodeOf, SagaRejection } from '../history/errors.js';
import { describeRun } from '../history/runs.js';
import { attributes } from '../model/protocol.js';
import type { Logger } from './logger.js';
import { Problem, unavailable } from './problems.js';

export const QUICKLY_MS = 3000;
/** Lists may have to wait their turn at a server that limits them. */
export const LIST_MS = 9000;

export const LARGE_READ_MS = 20_000;
const LARGE_HISTORY_BYTES = 1_000_000;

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

/** Gives a read up after `QUICKLY_MS`, unless Temporal answers meanwhile that the saga may be large. */
export async function unlessSlow<T>(client: Client, sagaId: string, read: Promise<T>): Promise<T> {
  let isLarge = false;
  const ask = () =>
    describeRun(client, sagaId).then(
      ({ workflowExecutionInfo: run }) => {
        // A later run may be small yet, but is read together with the earlier ones.
        const isLater =
          run?.firstRunId !== run?.execution?.runId ||
          !!run?.searchAttributes?.indexedFields?.[attributes.takesOver.name];
        isLarge = isLater || Number(run?.historySizeBytes) > LARGE_HISTORY_BYTES;
      },
      () => {},
    );
  const timers = [setTimeout(() => void ask(), QUICKLY_MS / 6)];
  const late = new Promise<never>((_, reject) =>
    timers.push(setTimeout(() => isLarge || reject(unavailable(TOO_SLOW)), QUICKLY_MS)),
  );
  return Promise.race([read, late]).finally(() => timers.forEach(clearTimeout));
}

/** Turns the errors of the saga client and of Temporal into problems. */
export const explainErrors =
  (logger: Logger): ErrorRequestHandler =>
  (error: Error, _request, _response, next) => {
    if (error instanceof SagaRejection)
      return next(new Problem(error.kind === 'invalid' ? 400 : 409, error.message));
    if (error instanceof WorkflowUpdateRPCTimeoutOrCancelledError) return next(unavailable(TOO_SLOW));
    if (error instanceof NamespaceNotFoundError) return next(unavailable(WRONG_SETTING));
    if (error.name === 'UnreadablePayload') return next(unavailable(`It cannot be read: ${error.message}`));
    if (error.message === 'Unknown encoding: binary/encrypted')
      return next(unavailable('It is encrypted, and no ENCRYPTION_KEYS are set'));
    const grpcCode = grpcCodeOf(error);
    if (grpcCode === undefined) return next(error);
    if (grpcCode === status.FAILED_PRECONDITION)
      return next(unavailable('The run is stalled, and takes no request until its cause is fixed'));
    logger.warn({ grpcCode, cause: error.message }, 'A call to Temporal failed');
    const isRefused = [status.NOT_FOUND, status.PERMISSION_DENIED, status.UNAUTHENTICATED].includes(grpcCode);
    next(unavailable(isRefused ? WRONG_SETTING : 'Temporal is out of reach. It is safe to ask again'));
  };
