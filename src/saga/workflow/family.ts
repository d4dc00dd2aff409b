// The workflow's half of child sagas; `model/family.ts` has the rule, and `worker/family.ts` the activities.
// Each side reads the other's history as a pending step. The signals here only save it the wait.
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { getExternalWorkflowHandle, startChild, workflowInfo } from '@temporalio/workflow';
import type { Round } from '../model/attempts.js';
import { childIdOf, partsOf } from '../model/call.js';
import { entriesOf, verdictOf } from '../model/journal.js';
import { FOREVER_MS } from '../model/policy.js';
import { attributes, memoFields, PARENT, signals, type Delivery, type StartMemo } from '../model/protocol.js';
import { ActivityTask } from './activity-task.js';
import { unpacked, weightOf, type Job } from './jobs.js';
import type { Parts } from './parts.js';

/** Starts the child in the workflow task that schedules the first round, so the journal knows of every child. */
export class ChildTask extends ActivityTask {
  private starting?: Promise<unknown>;
  private readonly start: () => Promise<unknown>;
  private readonly inputWeight: number;

  constructor(parts: Omit<Parts, 'recall'>, job: Job) {
    super(parts, { ...job, input: undefined });
    this.inputWeight = weightOf(job.input);
    this.start = () => startChildSaga(parts, job);
  }

  override async run() {
    await super.run();
    // The undo must find the child.
    await this.starting;
  }

  protected override get weight() {
    // The start of a child has a memo and search attributes too.
    return super.weight + (this.starting ? 0 : this.inputWeight + 500);
  }

  protected override attempt(round: Round) {
    this.starting ??= this.start();
    return super.attempt(round);
  }
}

function startChildSaga({ rules, recorder }: Pick<Parts, 'rules' | 'recorder'>, { ref, call, input }: Job) {
  const { workflowType, taskQueue, steps } = rules.step(ref.step).child!;
  const { mode, timeoutMs, stepAttempts, undoAttempts, retryIntervalMs, pendingLimitMs, undoOrder } =
    rules.policy;
  const start: StartMemo = {
    version: Math.max(rules.version, 2),
    sagaStartedAt: recorder.journal.sagaStartedAt,
    policy: { mode },
    steps: steps && Object.keys(steps),
    // The parent's deadline covers the child.
    parent: {
      policy: {
        deadlineMs: FOREVER_MS,
        timeoutMs,
        stepAttempts,
        undoAttempts,
        retryIntervalMs,
        pendingLimitMs,
        undoOrder,
      },
    },
  };
  return startChild(workflowType, {
    workflowId: childIdOf(call.sagaId, ref),
    taskQueue,
    args: [unpacked(input)],
    memo: { [memoFields.start]: start },
    typedSearchAttributes: [
      { key: attributes.status, value: 'pending' },
      { key: attributes.unfinished, value: 'yes' },
    ],
    staticSummary: `Child saga ${ref.step}`,
    workflowIdReusePolicy: 'REJECT_DUPLICATE',
    // A parent that is terminated is taken over, and decides then.
    parentClosePolicy: 'ABANDON',
  }).catch((error: unknown) => {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  });
}

/** A saga that has stopped takes no signal, and reads the news once it is taken over. */
const tell = (sagaId: string, { step, item }: Delivery) =>
  getExternalWorkflowHandle(sagaId)
    .signal(signals.deliver, { step, item })
    .catch(() => {});

/** Tells the children that wait for this saga's direction that it has committed. */
export function tellChildren({ rules, recorder }: Pick<Parts, 'rules' | 'recorder'>) {
  return entriesOf(recorder.journal)
    .filter((entry) => rules.steps[entry.step]?.child && verdictOf(entry) === 'done')
    .map(({ step, item }) => tell(childIdOf(workflowInfo().workflowId, { step, item }), PARENT));
}

/** Tells a child's parent that the child has been undone. */
export function tellParent() {
  const { sagaId, ...step } = partsOf(workflowInfo().workflowId)!;
  return tell(sagaId, step);
}
