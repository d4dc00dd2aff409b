import {
  WorkflowExecutionAlreadyStartedError,
  type WorkflowClient,
  type WorkflowOptions,
} from '@temporalio/client';
import { attributes, LIBRARY_VERSION, memoFields, type StartMemo } from '../model/protocol.js';
import type { RunHistory } from '../history/run-history.js';

const pairsOf = (given: WorkflowOptions['typedSearchAttributes'] = []) =>
  Array.isArray(given) ? given : given.getAll();

/** Starts a run and returns its run id, or undefined if the saga's id is taken. */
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
): Promise<string | undefined> {
  const pairs = [
    { key: attributes.status, value: 'pending' },
    { key: attributes.unfinished, value: 'yes' },
    ...(memo.resumes ? [{ key: attributes.takesOver, value: 'yes' }] : []),
    ...pairsOf(options.typedSearchAttributes),
  ];
  const byName = new Map(pairs.map((pair) => [pair.key.name, pair]));
  try {
    const { firstExecutionRunId } = await workflows.start(workflowType, {
      ...options,
      typedSearchAttributes: [...byName.values()],
      workflowId: sagaId,
      taskQueue,
      args,
      memo: { ...options.memo, [memoFields.start]: { ...memo, version: LIBRARY_VERSION } },
    });
    return firstExecutionRunId;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}
