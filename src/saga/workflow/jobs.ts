import { workflowInfo } from '@temporalio/workflow';
import { keyOf, type Call, type Undo } from '../model/call.js';
import type { Entry } from '../model/journal.js';
import { layered, type StepPolicy } from '../model/policy.js';
import type { Reason, StepRef } from '../model/state.js';
import { headline } from './recorder.js';
import type { Job } from './round.js';
import type { Step } from './steps.js';

export function doJob(step: Step, ref: StepRef, input: unknown, policy: StepPolicy): Job {
  const call = { ...callFor(ref), pivot: step.kind === 'pivot' || undefined };
  return {
    activity: step.activity!,
    call,
    input,
    policy: layered(policy, step.options),
    summary: `Step ${ref.step}`,
  };
}

/** `done` is the step's entry, or its name alone if no history shows it. */
export function undoJob(
  step: Step,
  done: Partial<Entry> & { step: string },
  reason: Reason,
  policy: StepPolicy,
): Job {
  const call: Undo = {
    ...callFor({ step: done.step, item: done.item, action: 'undo' }),
    outcome: done.outcome === 'done' ? 'done' : 'unknown',
    input: done.input,
    result: done.result,
  };
  const summary = `Undo ${done.step} (${headline(reason)})`;
  return { activity: step.undo!, call, policy: layered(policy, step.options), summary };
}

function callFor(ref: StepRef): Call {
  const sagaId = workflowInfo().workflowId;
  return { ...ref, sagaId, key: keyOf(sagaId, ref.step, ref.item) };
}
