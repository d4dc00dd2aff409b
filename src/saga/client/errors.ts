import { isGrpcServiceError } from '@temporalio/client';

/** The gRPC statuses that are a definite answer. Any other means an outage or an overload. */
export const grpc = {
  invalidArgument: 3,
  notFound: 5,
  alreadyExists: 6,
  permissionDenied: 7,
  failedPrecondition: 9,
  unimplemented: 12,
  unauthenticated: 16,
};

/** The gRPC status behind an error of the Temporal client. */
export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

/** Whether the server takes a query: it calls one invalid that names an unknown search attribute. */
export const isValidQuery = (answer: Promise<unknown>): Promise<boolean> =>
  answer.then(
    () => true,
    (error: unknown) => (grpcCodeOf(error) === grpc.invalidArgument ? false : Promise.reject(error)),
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
