import { status } from '@grpc/grpc-js';
import type { Client } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common/time';
import proto from '@temporalio/proto';
import pRetry from 'p-retry';
import { grpcCodeOf, isValidQuery } from '../history/errors.js';
import { countRows } from '../history/visibility.js';
import { attributes } from '../model/protocol.js';

const { IndexedValueType } = proto.temporal.api.enums.v1;
const keys = Object.values(attributes);
const PROPAGATION_MS = 70_000;

/** Registers the library's search attributes if they are missing, and waits until the server knows them. */
export async function registerAttributes(client: Client): Promise<void> {
  if (await areKnown(client)) return;
  const { operatorService } = client.connection;
  for (const { name, type } of keys) {
    const searchAttributes = { [name]: IndexedValueType[`INDEXED_VALUE_TYPE_${type}`] };
    await operatorService
      .addSearchAttributes({ namespace: client.options.namespace, searchAttributes })
      .catch((cause: unknown) => {
        const code = grpcCodeOf(cause);
        if (code === status.ALREADY_EXISTS) return;
        const isDenied = [status.PERMISSION_DENIED, status.UNIMPLEMENTED, status.INVALID_ARGUMENT].includes(
          code!,
        );
        throw isDenied ? notRegistered(cause) : cause;
      });
  }
  await pRetry(async () => (await areKnown(client)) || Promise.reject(notRegistered()), {
    retries: Infinity,
    maxRetryTime: PROPAGATION_MS,
    minTimeout: 100,
    maxTimeout: 1000,
  });
}

/** How long Temporal keeps a closed run. */
export async function retentionMs({ workflowService, options: { namespace } }: Client) {
  const { config } = await workflowService.describeNamespace({ namespace });
  return optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? Infinity;
}

function areKnown(client: Client): Promise<boolean> {
  const query = `ExecutionStatus = 'Terminated' AND ${keys.map(({ name }) => `${name} IS NULL`).join(' AND ')}`;
  return isValidQuery(countRows(client, query));
}

function notRegistered(cause?: unknown) {
  const wanted = keys.map(({ name, type }) => `${name} (${type})`).join(', ');
  return new Error(`Add these search attributes to the Temporal namespace: ${wanted}`, {
    cause: String(cause ?? ''),
  });
}
