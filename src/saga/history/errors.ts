import { setTimeout } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { isGrpcServiceError } from '@temporalio/client';

const definite = [
  status.INVALID_ARGUMENT,
  status.NOT_FOUND,
  status.ALREADY_EXISTS,
  status.PERMISSION_DENIED,
  status.FAILED_PRECONDITION,
  status.UNIMPLEMENTED,
  status.UNAUTHENTICATED,
];

/** Whether Temporal is away or overloaded, as against having said no. */
export function isOutage(error: unknown) {
  const code = grpcCodeOf(error);
  return code !== undefined && !definite.includes(code);
}

/** The gRPC status behind an error of the Temporal client. */
export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

/** Whether the server takes a query: it calls one invalid that names an unknown search attribute. */
export const isValidQuery = (answer: Promise<unknown>): Promise<boolean> =>
  answer.then(
    () => true,
    (error: unknown) => (grpcCodeOf(error) === status.INVALID_ARGUMENT ? false : Promise.reject(error)),
  );

export class SagaNotFound extends Error {
  override name = 'SagaNotFound';
  constructor(readonly sagaId: string) {
    super(`There is no saga ${sagaId}`);
  }
}

/** The request is malformed (`invalid`), or does not fit the saga's state (`conflict`). */
export class SagaRejection extends Error {
  override name = 'SagaRejection';
  constructor(
    readonly kind: 'invalid' | 'conflict',
    message: string,
  ) {
    super(message);
  }
}

/** A rejection handler that answers `fallback` for a saga that does not exist, or no longer does. */
export const orIfNotFound =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (error instanceof SagaNotFound) return fallback;
    throw error;
  };

/** For a check that asks the visibility store, which sagas do not need. Undefined if that gives no answer. */
export function unlessUnreachable<T>(check: Promise<T>, ms: number): Promise<T | undefined> {
  return Promise.race([
    check.catch((error: unknown) => (grpcCodeOf(error) === undefined ? Promise.reject(error) : undefined)),
    setTimeout(ms, undefined, { ref: false }),
  ]);
}
