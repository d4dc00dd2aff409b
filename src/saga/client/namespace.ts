import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { encodeSearchAttributeIndexedValueType } from '@temporalio/common/lib/search-attributes';
import { attributes } from '../model/protocol.js';
import { grpc, grpcCodeOf, isValidQuery } from './errors.js';
import { countRows } from './visibility.js';

const keys = Object.values(attributes);
const PROPAGATION_MS = 70_000;

/** Registers the library's search attributes if they are missing, and waits until the server knows them. */
export async function registerAttributes(client: Client): Promise<void> {
  if (await areKnown(client)) return;
  const { operatorService } = client.connection;
  for (const { name, type } of keys) {
    const searchAttributes = { [name]: encodeSearchAttributeIndexedValueType(type)! };
    await operatorService
      .addSearchAttributes({ namespace: client.options.namespace, searchAttributes })
      .catch((cause: unknown) => {
        const code = grpcCodeOf(cause);
        if (code === grpc.alreadyExists) return;
        const isDenied = [grpc.permissionDenied, grpc.unimplemented, grpc.invalidArgument].includes(code!);
        throw isDenied ? notRegistered(cause) : cause;
      });
  }
  const giveUpAt = Date.now() + PROPAGATION_MS;
  while (!(await areKnown(client))) {
    if (Date.now() > giveUpAt) throw notRegistered();
    await setTimeout(100);
  }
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
