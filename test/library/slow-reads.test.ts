import { afterEach, expect, test, vi } from 'vitest';
import { QUICKLY_MS, unlessSlow } from '../../src/saga/http/temporal-calls.js';
import { gate } from '../support/until.js';

afterEach(() => void vi.useRealTimers());

test.each([
  ['a large saga goes on', async () => ({ workflowExecutionInfo: { historySizeBytes: 9e6 } }), 'read'],
  [
    'a saga that has continued as new goes on',
    async () => ({ workflowExecutionInfo: { firstRunId: 'a', execution: { runId: 'b' } } }),
    'read',
  ],
  ['a small saga is a 503', async () => ({ workflowExecutionInfo: { historySizeBytes: 9e3 } }), 503],
  ['any saga is a 503 while Temporal is away', () => gate().opened, 503],
])('a slow read of %s', async (_, describeWorkflowExecution, expected) => {
  vi.useFakeTimers();
  const [client, read] = [{ workflowService: { describeWorkflowExecution }, options: {} }, gate()];
  const answer = unlessSlow(client, 'id', read.opened).catch(({ status }) => status);
  await vi.advanceTimersByTimeAsync(QUICKLY_MS + 1);
  read.open('read');
  expect(await answer).toBe(expected);
});
