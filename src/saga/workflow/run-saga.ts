import {
  allHandlersFinished,
  CancellationScope,
  condition,
  metricMeter,
  workflowInfo,
} from '@temporalio/workflow';
import { stateOf } from '../model/journal.js';
import { defaultPolicy, layered, type Policy } from '../model/policy.js';
import { memoFields, type StartMemo } from '../model/protocol.js';
import type { SagaState } from '../model/state.js';
import { goBackward } from './backward.js';
import { goForward } from './forward.js';
import { cancelRequested, handleUpdates } from './operator.js';
import { Runner } from './runner.js';
import { shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';

export interface SagaResult<T = unknown> extends SagaState {
  /** What the flow returned, if this run saw it end. */
  value?: T;
}

/**
 * Runs `flow` as a saga and returns its final state, `confirmed` or `cancelled`. A Temporal failure that
 * leaves the flow undoes the saga. Any other error is a bug, and stalls the run until a fix is deployed.
 * A policy given at the start overrides `defaults`.
 */
export async function runSaga<S extends Steps, T>(
  steps: S,
  flow: (saga: Saga<S>) => Promise<T>,
  defaults?: Partial<Omit<Policy, 'mode'>>,
): Promise<SagaResult<T>> {
  const start = workflowInfo().memo?.[memoFields.start] as StartMemo | undefined;
  const approvalsMs = Object.values(steps).reduce((sum, step) => sum + (step.timeLimitMs ?? 0), 0);
  const policy = layered<Policy>(
    defaultPolicy,
    { deadlineMs: defaultPolicy.deadlineMs + approvalsMs },
    defaults,
    start?.policy,
  );
  const runner = new Runner(steps, policy, start);
  const { journal, recorder } = runner;

  handleUpdates(runner);
  CancellationScope.current().cancelRequested.catch(() => runner.stop(cancelRequested));

  return shielded(async () => {
    recorder.showStatus();
    await runner.gate();
    void runner.watchForResets();
    await runner.settleUndecided();
    if (start?.resumes) await runner.stop(start.resumes.reason);

    const value = await goForward(runner, flow);
    if (journal.reason) await goBackward(runner);
    await runner.drain();
    if (!allHandlersFinished()) await condition(allHandlersFinished);

    // For a confirmed saga, the end of the run is this fact's record.
    recorder.observe({ type: 'finished' });
    const state = stateOf(journal);
    metricMeter
      .createCounter('saga_outcomes', undefined, 'Sagas that ended')
      .add(1, { status: state.status });
    return { ...state, value };
  });
}
