import { workflowInfo } from '@temporalio/workflow';
import type { Subject } from '../model/attempts.js';
import { keyOf, type Call, type Undo } from '../model/call.js';
import type { Compensated } from '../model/direction.js';
import { bounded, layered } from '../model/policy.js';
import { headline, refOf, type Reason, type StepRef } from '../model/state.js';
import type { Rules } from './rules.js';

/** The activity behind a step or a compensation, and all that it is called with. */
export interface Job extends Subject {
  activity: string;
  call: Call;
  /** Packed, as in the journal. */
  input?: unknown;
  /** Shown in the Web UI. */
  summary: string;
}

export function doJob(rules: Rules, ref: StepRef, input: unknown): Job {
  const { kind, activity, options } = rules.step(ref.step);
  const job = jobFor(
    rules,
    ref,
    options.stepAttempts ?? (kind === 'final' ? options.undoAttempts : undefined),
  );
  const call = { ...job.call, pivot: kind === 'pivot' || undefined };
  return { ...job, activity: activity!, call, input, summary: `Step ${ref.step}` };
}

export function undoJob(
  rules: Rules,
  { step, item, outcome, input, result }: Compensated,
  reason: Reason,
): Job {
  const { undo, options } = rules.step(step);
  const job = jobFor(rules, { step, item, action: 'undo' }, options.undoAttempts);
  const call: Undo = { ...job.call, outcome: outcome === 'done' ? 'done' : 'unknown', input, result };
  return { ...job, activity: undo!, call, summary: `Undo ${step} (${headline(reason)})` };
}

function jobFor(rules: Rules, of: StepRef, declaredAttempts?: number) {
  const [ref, sagaId, { version }] = [refOf(of), workflowInfo().workflowId, rules];
  const policy = bounded(layered(rules.policy, rules.step(ref.step).options));
  const call: Call = { ...ref, sagaId, key: keyOf(sagaId, ref.step, ref.item), timeoutMs: policy.timeoutMs };
  const maxAttempts = version >= 2 ? bounded({ stepAttempts: declaredAttempts }).stepAttempts : undefined;
  return { ref, call, policy, version, maxAttempts };
}
