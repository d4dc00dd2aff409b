import {
  allHandlersFinished,
  CancellationScope,
  condition,
  metricMeter,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { isFlowOver } from '../model/direction.js';
import { memoFields, timers, type StartMemo } from '../model/protocol.js';
import type { SagaState } from '../model/state.js';
import { sizeOf } from '../model/values.js';
import { stateOf } from '../model/view.js';
import { compensate, settleUndecided } from './compensate.js';
import { goForward } from './forward.js';
import { assemble, drain } from './parts.js';
import type { SagaOptions } from './rules.js';
import { payloadConverter } from './sandbox.js';
import { shielded } from './scopes.js';
import { handleSignals } from './signals.js';
import type { Saga, Steps } from './steps.js';
import { cancelRequested, handleUpdates } from './updates.js';
import { assertOnlySaga, validate } from './validate.js';

// Leaves room for the flow's value within Temporal's limit of 2 MiB for a workflow's result.
const MAX_STATE_BYTES = 900_000;
const MIN_ENTRY_BYTES = 80;

export interface SagaResult<T = unknown, HasFinalSteps = boolean> extends SagaState {
  /** What the flow returned, if this run saw it end. */
  value?: T;
  /** The log was too large to return, so it lacks its results, or is empty. `SagaClient.state` has it all. */
  abridged?: true;
  /** Carries a type for `step.child`; never set. */
  types?: { hasFinalSteps: HasFinalSteps };
}

/**
 * Runs `flow` as a saga and returns its final state, `confirmed` or `cancelled`. A Temporal failure that
 * leaves the flow undoes the saga. Any other error is a bug, and stalls the run until a fix is deployed.
 * A policy given at the start overrides the one in `options`.
 */
export async function runSaga<S extends Steps, T>(
  steps: S,
  flow: (saga: Saga<S>) => Promise<T>,
  options?: SagaOptions<NoInfer<S>>,
): Promise<SagaResult<T, 'final' extends S[keyof S]['kind'] ? true : false>> {
  const start = workflowInfo().memo?.[memoFields.start] as StartMemo | undefined;
  const parts = assemble(steps, options, start);
  const { rules, recorder, coordinator } = parts;
  const { journal } = recorder;

  assertOnlySaga(rules);
  handleUpdates(parts);
  handleSignals(parts);
  CancellationScope.current().cancelRequested.catch(() => coordinator.abort(cancelRequested));

  return shielded(async () => {
    // A run that continues another has its attributes, and knows less than they say until it has recalled.
    if (rules.version < 2 || !workflowInfo().continuedFromExecutionRunId) recorder.updateAttributes();
    await coordinator.checkpoint();
    validate(rules, journal);
    void coordinator.watchForResets();
    await settleUndecided(parts);
    if (start?.resumes) await coordinator.abort(start.resumes.reason);

    const { value, calls } = await goForward(parts, flow);
    // A long call of the stopped run learns from its next heartbeat that it should end, and must not be overtaken.
    const quietInMs = Date.parse(start?.resumes?.quietAt ?? '') - Date.now();
    if (journal.reason && quietInMs > 0) await sleep(quietInMs, { summary: timers.quiet });
    if (journal.reason) await compensate(parts);
    await drain(parts);
    // After the commit it is too late to undo, but a saga that lacks a call must not pass for finished.
    if (calls?.mistake && !isFlowOver(journal)) throw calls.mistake;
    if (!allHandlersFinished()) await condition(allHandlersFinished);

    // For a confirmed saga, the change of its search attributes is this fact's record.
    recorder.observe({ type: 'finished' });
    const state = stateOf(journal);
    metricMeter
      .createCounter('saga_outcomes', undefined, 'Sagas that ended')
      .add(1, { status: state.status });
    return { ...fitted(state), value };
  }).catch((error: unknown) => {
    recorder.flush();
    throw error;
  });
}

function fitted(state: SagaState): SagaResult<never, never> {
  const fits = (shown: SagaState) =>
    shown.log.length * MIN_ENTRY_BYTES <= MAX_STATE_BYTES &&
    sizeOf(payloadConverter(), shown) <= MAX_STATE_BYTES;
  if (fits(state)) return state;
  const shorter = { ...state, log: state.log.map(({ result, ...entry }) => entry) };
  return { ...(fits(shorter) ? shorter : { ...state, log: [] }), abridged: true };
}
