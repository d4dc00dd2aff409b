import { encode } from '@temporalio/common/encoding';
import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { childIdOf, keyOf } from '../model/call.js';
import { entriesOf, type Journal } from '../model/journal.js';
import { MAX_RUNNING_OF_A_STEP } from '../model/limits.js';
import { mistakeIn, type Policy } from '../model/policy.js';
import { mistakeInExports, PARENT } from '../model/protocol.js';
import type { StepRef } from '../model/state.js';
import type { Rules } from './rules.js';
import { isExported, thisRun } from './sandbox.js';
import type { Step, StepOptions, Steps } from './steps.js';

// `saga.commit` is taken, and an object with a `then` would be taken for a promise.
const RESERVED = ['commit', 'then', PARENT.step];

const firstSagas = new WeakMap<object, Rules>();

/** A run's history is one saga's log, and a second saga in it would commit or fail by itself. */
export function assertOnlySaga(rules: Rules) {
  const first = firstSagas.get(thisRun());
  if (!first) firstSagas.set(thisRun(), rules);
  else if (first.version >= 2) {
    const message =
      'A workflow can call runSaga only once. To run a saga inside another, declare it with step.child';
    throw ApplicationFailure.nonRetryable(message, 'nested_saga');
  }
}

// On PostgreSQL a workflow id has 255 characters, and the id of a saga's alert is 50 longer than the saga's.
const MAX_CHILD_ID_BYTES = 200;
const MAX_ACTIVITY_ID_BYTES = 990;

/** Temporal would stall the run on such a call. A failure undoes the saga instead. */
export function assertCallable(rules: Rules, ref: StepRef) {
  const { kind, options } = rules.step(ref.step);
  const { workflowId } = workflowInfo();
  const fail = (code: string, message: string) => {
    throw ApplicationFailure.nonRetryable(message, code);
  };
  if (kind === 'pivot' && rules.isChild)
    fail(
      'pivot_in_child',
      `A child saga cannot call the pivot ${ref.step}, since only its parent may commit`,
    );
  if (kind === 'child' && encode(childIdOf(workflowId, ref)).length > MAX_CHILD_ID_BYTES)
    fail('id_too_long', `The id of the child saga ${ref.step} would be over ${MAX_CHILD_ID_BYTES} bytes`);
  if (
    (options.args ?? options.undoArgs) &&
    keyOf(workflowId, ref.step, ref.item).length > MAX_ACTIVITY_ID_BYTES
  )
    fail('id_too_long', `The key of the step ${ref.step} would be over ${MAX_ACTIVITY_ID_BYTES} bytes`);
}

/** A client that knows the steps turns a wrong event down. One that got through must not stall the run. */
export function parsed({ schema }: Step, { step }: StepRef, value: unknown) {
  try {
    return schema ? schema.parse(value) : value;
  } catch (error) {
    throw ApplicationFailure.nonRetryable(`${step}: ${(error as Error).message}`, 'invalid_event');
  }
}

/** A saga that has done nothing yet fails at once on a mistake. One that is under way is better finished. */
export function validate({ steps, policy, version }: Rules, journal: Journal) {
  const isNew = version >= 2 && entriesOf(journal).length === 0 && !journal.reason;
  const mistake = isNew && !workflowInfo().unsafe.isReplaying && mistakeInSaga(steps, policy);
  if (mistake) throw ApplicationFailure.nonRetryable(mistake, 'invalid_saga');
}

function mistakeInSaga(steps: Steps, policy: Policy): string | undefined {
  for (const [name, { kind, options, timeLimitMs }] of Object.entries(steps)) {
    if (RESERVED.includes(name)) return `A step cannot be named ${name}`;
    const isWait = kind === 'approval' || kind === 'event';
    const mistake =
      mistakeIn(isWait ? { timeLimitMs: timeLimitMs ?? NaN } : options) ??
      mistakeIn(options.undo ?? {}) ??
      mistakeInBatch(options);
    if (mistake) return `The step ${name}: ${mistake}`;
  }
  return mistakeInExports(isExported) ?? mistakeIn(policy);
}

function mistakeInBatch({ batch, taskQueue, heartbeatTimeoutMs }: StepOptions) {
  if (batch === undefined) return undefined;
  if (!Number.isInteger(batch) || batch < 1 || batch > MAX_RUNNING_OF_A_STEP)
    return `batch must be a whole number from 1 to ${MAX_RUNNING_OF_A_STEP}, not ${batch}`;
  if (taskQueue)
    return "batch cannot go with taskQueue, since only the saga's own workers are sure to unpack one";
  if (heartbeatTimeoutMs)
    return 'batch cannot go with heartbeatTimeoutMs, since an activity has only one heartbeat';
}
