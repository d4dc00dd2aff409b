import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  metricMeter,
  workflowInfo,
} from '@temporalio/workflow';
import { stateOf } from '../model/journal.js';
import type { Policy } from '../model/policy.js';
import { memoFields, type StartMemo } from '../model/protocol.js';
import type { SagaState } from '../model/state.js';
import { sizeOf } from '../model/values.js';
import { goBackward } from './backward.js';
import { goForward } from './forward.js';
import { mistakeInSaga } from './mistakes.js';
import { cancelRequested, handleUpdates } from './operator.js';
import { Runner } from './runner.js';
import { payloadConverter } from './sandbox.js';
import { shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';

// Leaves room for the flow's value within Temporal's limit of 2 MiB for a workflow's result.
const MAX_STATE_BYTES = 900_000;

export interface SagaResult<T = unknown> extends SagaState {
  /** What the flow returned, if this run saw it end. */
  value?: T;
  /** The steps' results were too large to return, and are left out of the log. `SagaClient.state` has them. */
  abridged?: true;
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
  const runner = new Runner(steps, defaults, start);
  const { journal, recorder } = runner;

  handleUpdates(runner);
  CancellationScope.current().cancelRequested.catch(() => runner.stop(cancelRequested));

  return shielded(async () => {
    recorder.showStatus();
    await runner.gate();
    assertSound(runner);
    void runner.watchForResets();
    await runner.settleUndecided();
    if (start?.resumes) await runner.stop(start.resumes.reason);

    const value = await goForward(runner, flow);
    if (journal.reason) await goBackward(runner);
    await runner.drain();
    if (!allHandlersFinished()) await condition(allHandlersFinished);

    // For a confirmed saga, the change of its search attributes is this fact's record.
    recorder.observe({ type: 'finished' });
    const state = stateOf(journal);
    metricMeter
      .createCounter('saga_outcomes', undefined, 'Sagas that ended')
      .add(1, { status: state.status });
    return { ...fitted(state), value };
  });
}

/** A saga that has done nothing yet fails at once on a mistake. One that is under way is better finished. */
function assertSound({ steps, policy, journal, version }: Runner) {
  const isNew = version >= 2 && Object.keys(journal.entries).length === 0 && !journal.reason;
  const mistake = isNew && !workflowInfo().unsafe.isReplaying && mistakeInSaga(steps, policy);
  if (mistake) throw ApplicationFailure.nonRetryable(mistake, 'invalid_saga');
}

function fitted(state: SagaState): SagaResult<never> {
  if (sizeOf(payloadConverter(), state) <= MAX_STATE_BYTES) return state;
  return { ...state, log: state.log.map(({ result, ...entry }) => entry), abridged: true };
}
