import { ApplicationFailure, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import { mustSettle } from '../model/attempts.js';
import { hasDirection } from '../model/direction.js';
import { entryId, isHeld } from '../model/journal.js';
import {
  conflict,
  invalid,
  rejectCancel,
  rejectOutcome,
  rejectOutdated,
  rejectSignature,
} from '../model/operators.js';
import {
  rejections,
  updates,
  type CancelAnswer,
  type Control,
  type Rejection,
  type Resolution,
  type Signature,
} from '../model/protocol.js';
import { HAS_CHANGED, nameOf, ON_HOLD } from '../model/state.js';
import { MAX_RESULT_BYTES, sizeOf } from '../model/values.js';
import type { Parts } from './parts.js';
import { now } from './recorder.js';
import { payloadConverter } from './sandbox.js';
import { until } from './scopes.js';
import { ApprovalTask, WaitTask } from './wait-tasks.js';

/** Temporal takes 2,000 updates and 51,200 events a run. Retries stop short, so that a resolve still fits. */
const MAX_RETRIES = 800;

const cancelUpdate = defineUpdate<CancelAnswer, [Signature?]>(updates.cancel);
const retryUpdate = defineUpdate<void, [Control?]>(updates.retry);
const holdUpdate = defineUpdate<void, [Control?]>(updates.hold);
const resolveUpdate = defineUpdate<void, [Resolution]>(updates.resolve);

export const cancelRequested = { code: 'cancel_requested', detail: 'cancelled on request' };

function reject(rejection: Rejection | false | undefined) {
  if (rejection) throw ApplicationFailure.nonRetryable(rejection.message, rejections[rejection.kind]);
}

type Needed = Pick<Parts, 'rules' | 'recorder' | 'coordinator' | 'recall'>;

/** Lets a request through if `validate` does, and if nothing has changed since its `ifVersion`. */
type Admit = (request: Signature | undefined, validate?: () => void) => void;

/**
 * A request shows in the version only once its handler has recorded it. So one that was let through in the
 * same workflow task counts as a change too, as does a resolve that waits for its call. Only validators
 * read or write this note, so a replay, which skips them, is none the worse.
 */
function admission({ recorder, coordinator, recall }: Needed): Admit {
  let admittedAt: number | undefined;
  return (request, validate) => {
    const { historyLength } = workflowInfo();
    const isChanging = admittedAt === historyLength || coordinator.tasks.some((task) => task.isBeingResolved);
    reject(request?.ifVersion !== undefined && isChanging && conflict(HAS_CHANGED));
    // A run that has yet to read its predecessors cannot tell, and leaves this to the client.
    reject(!recall.mayBeBehind && rejectOutdated(recorder.journal, request ?? {}));
    validate?.();
    admittedAt = historyLength;
  };
}

/** Lets people act on the saga, through the client, Temporal's CLI or the Web UI. */
export function handleUpdates(parts: Needed) {
  const { coordinator, recorder } = parts;
  const admit = admission(parts);
  setHandler(
    cancelUpdate,
    async (request) => {
      const by = request?.by && ` by ${request.by}${request.note ? `: ${request.note}` : ''}`;
      await coordinator.abort({ ...cancelRequested, detail: cancelRequested.detail + (by ?? '') });
      await until(() => hasDirection(recorder.journal));
      return recorder.journal.committed ? 'committed' : 'undoing';
    },
    {
      description: 'Undo the saga, unless it has committed. Optional input: { "by", "note" }.',
      validator(request?: Signature) {
        reject(rejectSignature(request ?? {}, { required: false }) ?? rejectCancel(recorder.journal));
        admit(request);
      },
    },
  );
  handleRetryAndHold(parts, admit);
  handleResolve(parts, admit);
}

function handleRetryAndHold({ rules, recorder, coordinator, recall }: Needed, admit: Admit) {
  const { journal } = recorder;
  let retries = 0;
  /** The tasks that a retry or a hold acts on. The others end by themselves. */
  const controlled = () => coordinator.tasks.filter(({ ref }) => mustSettle(journal, ref));
  const checkNotHeld = (request?: Control) =>
    reject(request?.unlessHeld && isHeld(journal) && conflict(ON_HOLD));

  function check(request?: Control) {
    reject(rejectSignature(request ?? {}, { required: false }));
    reject(!Array.isArray(request?.errors ?? []) && invalid('errors must be a list'));
    const goesForward = !hasDirection(journal) && controlled().length === 0;
    reject(
      goesForward &&
        !recall.mayBeBehind &&
        conflict('Nothing is open: it is going forward. To stop it, cancel it'),
    );
  }

  const record = (action: 'retry' | 'hold', request?: Control) =>
    recorder.record({
      type: 'controlled',
      intervention: { action, at: now(), by: request?.by, note: request?.note },
    });

  async function retry(request?: Control) {
    await coordinator.checkpoint();
    // The checkpoint may have recalled a hold that the validator could not see.
    checkNotHeld(request);
    // The checkpoint may have changed what the validator saw.
    reject(rejectOutdated(journal, request ?? {}));
    record('retry', request);
    retries++;
    for (const task of controlled()) task.retryNow();
  }

  async function hold(request?: Control) {
    await coordinator.checkpoint();
    if (!isHeld(journal)) {
      record('hold', request);
      for (const task of controlled())
        task.interrupt(
          request?.errors?.find((entry) => entry && entryId(entry) === entryId(task.ref))?.error,
        );
    }
    // It answers once the compensations have their tasks, so that the operator can resolve them at once.
    const hasTasks = () => !journal.reason || journal.finished || !coordinator.isIdle;
    const awaited = () => (journal.reason && rules.version >= 2 ? coordinator.tasks : controlled());
    await until(
      () => !isHeld(journal) || (hasTasks() && !awaited().some(({ phase }) => phase === 'calling')),
    );
  }

  setHandler(retryUpdate, retry, {
    description: 'Try what is open again, now. Optional input: { "by", "note" }.',
    validator: (request?: Control) =>
      admit(request, () => {
        check(request);
        checkNotHeld(request);
        const tooOften =
          'This run was retried too often. Terminate it, then retry: a new run takes over its log';
        reject(retries >= MAX_RETRIES && conflict(tooOften));
      }),
  });
  setHandler(holdUpdate, hold, {
    description: 'Stop trying until a retry. Optional input: { "by", "note" }.',
    validator: (request?: Control) => admit(request, () => check(request)),
  });
}

function handleResolve({ rules, recorder, coordinator }: Needed, admit: Admit) {
  const { journal } = recorder;

  function taskFor({ step, item }: Resolution) {
    const open = coordinator.tasks.filter(({ isResolvable }) => isResolvable);
    const task = open.find(({ ref }) => ref.step === step && ref.item === item);
    const names = open.slice(0, 10).map(({ ref }) => nameOf(ref));
    reject(
      !task &&
        conflict(
          `Nothing is open for the step ${nameOf({ step, item })}. Open steps: ${names.join(', ') || 'none'}`,
        ),
    );
    reject(task!.isBeingResolved && conflict(`The step ${step} is being resolved already`));
    return task!;
  }

  /** Why the saga will be undone, unless a pivot commits it. */
  function abortCode() {
    if (journal.committed) return undefined;
    return (
      (journal.reason ?? coordinator.requestedAbort)?.code ??
      (rules.msToDeadline(journal) <= 0 ? 'deadline' : undefined)
    );
  }

  setHandler(
    resolveUpdate,
    async (resolution) => {
      const task = taskFor(resolution);
      task.resolve(resolution);
      await until(() => task.phase === 'ended');
      const wasSettled = !(task instanceof ApprovalTask) && task.entry?.outcome !== 'resolved';
      reject(
        wasSettled &&
          conflict(`The service settled ${resolution.step} meanwhile. Check that it was not settled twice`),
      );
    },
    {
      description:
        'A person settled a step. Input: { "step", "by", "note" }, and "item", "outcome", "result" or "thenUndo" where needed.',
      validator: (resolution) =>
        admit(resolution, () => {
          reject(rejectSignature(resolution ?? {}, { required: true }));
          const task = taskFor(resolution);
          reject(
            sizeOf(payloadConverter(), resolution.result) > MAX_RESULT_BYTES &&
              invalid('result must be at most 256 kB'),
          );
          reject(
            rejectOutcome(journal, task.ref, resolution, {
              isWait: task instanceof WaitTask,
              abortCode: abortCode(),
            }),
          );
        }),
    },
  );
}
