import {
  WorkflowExecutionAlreadyStartedError,
  type WorkflowClient,
  type WorkflowOptions,
} from '@temporalio/client';
import { attributes, LIBRARY_VERSION, memoFields, type StartMemo } from '../model/protocol.js';
import type { RunHistory } from './history.js';

/** Starts a run. False if its id is taken. */
export async function startRun(
  workflows: WorkflowClient,
  {
    sagaId,
    workflowType,
    taskQueue,
    args,
  }: Pick<RunHistory, 'sagaId' | 'workflowType' | 'taskQueue' | 'args'>,
  memo: StartMemo,
  options: Partial<WorkflowOptions>,
): Promise<boolean> {
  try {
    await workflows.start(workflowType, {
      typedSearchAttributes: [
        { key: attributes.status, value: 'pending' },
        { key: attributes.unfinished, value: 'yes' },
        ...(memo.resumes ? [{ key: attributes.takesOver, value: 'yes' }] : []),
      ],
      ...options,
      workflowId: sagaId,
      taskQueue,
      args,
      memo: { [memoFields.start]: { ...memo, version: LIBRARY_VERSION } },
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}
