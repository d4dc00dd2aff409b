import { isGrpcServiceError } from '@temporalio/client';

export const grpc = {
  invalidArgument: 3,
  notFound: 5,
  alreadyExists: 6,
  failedPrecondition: 9,
  unavailable: 14,
};

/** The gRPC status behind an error of the Temporal client. */
export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error ? grpcCodeOf(error.cause) : undefined;
}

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
