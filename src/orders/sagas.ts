import type { Client } from '@temporalio/client';
import type { Config } from '../common/config.js';
import { SagaClient } from '../saga/client/index.js';
import { steps } from '../workflows/order.js';
import { TASK_QUEUE, WORKFLOW_TYPE } from './names.js';

export function orderSagas(client: Client, { policy }: Config) {
  return new SagaClient(client, { workflowType: WORKFLOW_TYPE, taskQueue: TASK_QUEUE, policy, steps });
}

/** The longest that one call to a service may take. */
export const longestTryMs = ({ STEP_TIMEOUT_MS }: Config) =>
  Math.min(
    2 ** 30,
    Math.max(STEP_TIMEOUT_MS, ...Object.values(steps).map(({ options }) => options.timeoutMs ?? 0)),
  );
