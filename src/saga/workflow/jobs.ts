import { workflowInfo } from '@temporalio/workflow';
import type { Subject } from '../model/attempts.js';
import { keyOf, type Call, type Needs, type SentCall, type Undo } from '../model/call.js';
import type { Compensated } from '../model/direction.js';
import { bounded, layered } from '../model/policy.js';
import { headline, refOf, type Reason, type StepRef } from '../model/state.js';
import { unpack } from '../model/values.js';
import type { Rules } from './rules.js';
import { payloadConverter } from './sandbox.js';
import type { ActivityPolicy } from './steps.js';

/** The activity behind a step or a compensation, and all that it is called with. */
export interface Job extends Subject, Pick<ActivityPolicy, 'heartbeatTimeoutMs'> {
  activity: string;
  call: SentCall;
  /** Packed, as in the journal. */
  input?: unknown;
  /** Makes the arguments of an activity that has its own. */
  ownArgs?(call: Call): unknown[];
  refusedBy?: string[];
  needs?: Needs;
  /** Shown in the Web UI. */
  summary: string;
}

const { stringify } = JSON;

/** About how much a call with these values adds to a workflow task, in characters. */
export const weightOf = (...values: unknown[]) => stringify(values).length;

export const unpacked = (value: unknown) => unpack(payloadConverter(), value);

export function doJob(rules: Rules, ref: StepRef, input: unknown): Job {
  const { kind, activity, options } = rules.step(ref.step);
  const { args, refusedBy, stepAttempts, undoAttempts } = options;
  const job = jobFor(rules, ref, options, stepAttempts ?? (kind === 'final' ? undoAttempts : undefined));
  return {
    ...job,
    activity: activity!,
    call: { ...job.call, pivot: kind === 'pivot' || undefined },
    input,
    ownArgs: args && ((call) => args(unpacked(input), call)),
    refusedBy,
    summary: `Step ${ref.step}`,
  };
}

export function undoJob(
  rules: Rules,
  { step, item, outcome, input, result }: Compensated,
  reason: Reason,
): Job {
  const { undo, options } = rules.step(step);
  const { undoArgs } = options;
  const declared = layered<ActivityPolicy>(options, options.undo);
  const job = jobFor(rules, { step, item, action: 'undo' }, declared, declared.undoAttempts);
  const call: Undo = { ...job.call, outcome: outcome === 'done' ? 'done' : 'unknown', input, result };
  return {
    ...job,
    activity: undo!,
    call,
    ownArgs:
      undoArgs &&
      ((sent) => undoArgs({ ...call, ...sent, input: unpacked(input), result: unpacked(result) })),
    summary: `Undo ${step} (${headline(reason)})`,
  };
}

function jobFor(rules: Rules, of: StepRef, declared: ActivityPolicy, declaredAttempts?: number) {
  const [ref, sagaId, { version }] = [refOf(of), workflowInfo().workflowId, rules];
  const policy = bounded(layered(rules.policy, declared));
  const { taskQueue, heartbeatTimeoutMs, keyLifetimeMs, pendingLimitMs: maxPendingMs } = bounded(declared);
  const call: SentCall = {
    ...ref,
    sagaId,
    key: keyOf(sagaId, ref.step, ref.item),
    timeoutMs: policy.timeoutMs,
    child: rules.step(ref.step).child && true,
  };
  const maxAttempts = version >= 2 ? bounded({ stepAttempts: declaredAttempts }).stepAttempts : undefined;
  return {
    ref,
    call,
    policy,
    version,
    maxAttempts,
    maxPendingMs,
    keyLifetimeMs,
    taskQueue,
    heartbeatTimeoutMs,
  };
}
