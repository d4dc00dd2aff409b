import { workflowInfo } from '@temporalio/workflow';
import { keyOf, type Call, type Undo } from '../model/call.js';
import type { Entry } from '../model/journal.js';
import { bounded, layered, type StepPolicy } from '../model/policy.js';
import { headline, type Reason, type StepRef } from '../model/state.js';
import type { Job } from './round.js';
import type { Step } from './steps.js';

interface SagaContext {
  policy: StepPolicy;
  version: number;
}

export function doJob(step: Step, ref: StepRef, input: unknown, saga: SagaContext): Job {
  const { stepAttempts, undoAttempts } = step.options;
  const job = jobFor(step, ref, stepAttempts ?? (step.kind === 'final' ? undoAttempts : undefined), saga);
  const call = { ...job.call, pivot: step.kind === 'pivot' || undefined };
  return { ...job, activity: step.activity!, call, input, summary: `Step ${ref.step}` };
}

/** `done` is the step's entry, or its name alone if no history shows it. */
export function undoJob(
  step: Step,
  done: Partial<Entry> & { step: string },
  reason: Reason,
  saga: SagaContext,
): Job {
  const job = jobFor(
    step,
    { step: done.step, item: done.item, action: 'undo' },
    step.options.undoAttempts,
    saga,
  );
  const call: Undo = {
    ...job.call,
    outcome: done.outcome === 'done' ? 'done' : 'unknown',
    input: done.input,
    result: done.result,
  };
  return { ...job, activity: step.undo!, call, summary: `Undo ${done.step} (${headline(reason)})` };
}

function jobFor(step: Step, ref: StepRef, declaredAttempts: number | undefined, saga: SagaContext) {
  const sagaId = workflowInfo().workflowId;
  const policy = bounded(layered(saga.policy, step.options));
  const call: Call = { ...ref, sagaId, key: keyOf(sagaId, ref.step, ref.item), timeoutMs: policy.timeoutMs };
  const maxAttempts =
    saga.version >= 2 ? bounded({ stepAttempts: declaredAttempts }).stepAttempts : undefined;
  return { call, policy, maxAttempts };
}
