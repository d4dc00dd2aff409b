// Calls to Temporal's visibility store. They return rows as they are: the SDK's own list decodes each memo,
// and so fails whole on one run that it cannot decrypt.
import type { Client } from '@temporalio/client';
import type { temporal } from '@temporalio/proto';
import pLimit from 'p-limit';

export type Row = temporal.api.workflow.v1.IWorkflowExecutionInfo;

const TIMEOUT_MS = 15_000;

/** Visibility queries take no parameters, so every value goes through this. */
export const quoted = (value: string) => `'${value.replace(/[\\']/g, '\\$&')}'`;

/**
 * The longest start of an id that a query can hold. On PostgreSQL a `?` fails the query, and on SQLite
 * nothing is found for a `"`, a backslash, a control character or a final `'`.
 */
export const searchablePrefix = (id: string) => id.replace(/[?"\\\p{Cc}].*/su, '').replace(/'+$/, '');

export const isSearchable = (id: string) => searchablePrefix(id) === id;

export function listRows(client: Client, query: string, pageSize: number, nextPageToken?: Uint8Array) {
  const request = { namespace: client.options.namespace, query, pageSize, nextPageToken };
  return inTurn(client, request, () => client.workflowService.listWorkflowExecutions(request));
}

export async function countRows(client: Client, query: string) {
  const request = { namespace: client.options.namespace, query };
  return Number(
    (await inTurn(client, request, () => client.workflowService.countWorkflowExecutions(request))).count,
  );
}

export async function* allRows(client: Client, query: string): AsyncGenerator<Row> {
  let token: Uint8Array | undefined;
  do {
    const { executions, nextPageToken } = await listRows(client, query, 1000, token);
    yield* executions;
    token = nextPageToken;
  } while (token.length > 0);
}

const queues = new WeakMap<object, ReturnType<typeof newQueue>>();
const newQueue = () => ({ oneAtATime: pLimit(1), calls: new Map<string, Promise<unknown>>(), made: 0 });

/** How many list and count calls have been made on a client's connection. */
export const callsMade = (client: Client) => queues.get(client.connection)?.made ?? 0;

/**
 * A server takes ten such calls a second by default, and the SDK waits before it repeats one that was turned
 * away. So calls take turns, which lets the allowance refill meanwhile, and equal ones share an answer.
 */
function inTurn<T>(client: Client, request: object, call: () => Promise<T>): Promise<T> {
  if (!queues.has(client.connection)) queues.set(client.connection, newQueue());
  const queue = queues.get(client.connection)!;
  const { oneAtATime, calls } = queue;
  const key = JSON.stringify(request);
  if (!calls.has(key)) {
    queue.made++;
    const deadline = Date.now() + TIMEOUT_MS;
    const answer = oneAtATime(() => client.withDeadline(deadline, call));
    calls.set(
      key,
      answer.finally(() => calls.delete(key)),
    );
  }
  return calls.get(key) as Promise<T>;
}
