import { encode } from '@temporalio/common/encoding';
import { ApplicationFailure, workflowInfo } from '@temporalio/workflow';
import { childIdOf, keyOf } from '../model/call.js';
import { entriesOf, type Journal } from '../model/journal.js';
import { MAX_RUNNING_OF_A_STEP } from '../model/limits.js';
import { mistakeIn, type Policy } from '../model/policy.js';
import { mistakeInExports, PARENT } from '../model/protocol.js';
import type { Cause, StepRef } from '../model/state.js';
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

/** Temporal would stall the run on such a call, so the saga is undone instead. */
export function mistakeInCall(rules: Rules, ref: StepRef): Cause | undefined {
  const { kind, options } = rules.step(ref.step);
  const tooLong = (what: string, bytes: number) => ({
    code: 'id_too_long',
    detail: `${what} ${ref.step} would be over ${bytes} bytes`,
  });
  if (kind === 'pivot' && rules.isChild)
    return {
      code: 'pivot_in_child',
      detail: `A child saga cannot call the pivot ${ref.step}, since only its parent may commit`,
    };
  if (kind === 'child' && encode(childIdOf(workflowInfo().workflowId, ref)).length > MAX_CHILD_ID_BYTES)
    return tooLong('The id of the child saga', MAX_CHILD_ID_BYTES);
  if (
    (options.args ?? options.undoArgs) &&
    keyOf(workflowInfo().workflowId, ref.step, ref.item).length > MAX_ACTIVITY_ID_BYTES
  )
    return tooLong('The key of the step', MAX_ACTIVITY_ID_BYTES);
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
    return `batch must be a whole number from 1 to ${MAX_RUNNING_OF_A_STEP}, not ${typeof batch === 'number' ? batch : JSON.stringify(batch)}`;
  if (taskQueue)
    return "batch cannot go with taskQueue, since only the saga's own workers are sure to unpack one";
  if (heartbeatTimeoutMs)
    return 'batch cannot go with heartbeatTimeoutMs, since an activity has only one heartbeat';
}
