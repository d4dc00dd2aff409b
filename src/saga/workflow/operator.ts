import { ApplicationFailure, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import {
  ON_HOLD,
  rejections,
  updates,
  type CancelAnswer,
  type Control,
  type Resolution,
  type Signature,
} from '../model/protocol.js';
import { entryId, isHeld, isUndecided } from '../model/journal.js';
import { MAX_RESULT_BYTES, sizeOf } from '../model/values.js';
import { ApprovalTask } from './approval-task.js';
import { now } from './recorder.js';
import type { Runner } from './runner.js';
import { payloadConverter } from './sandbox.js';
import { until } from './scopes.js';

const cancelUpdate = defineUpdate<CancelAnswer>(updates.cancel);
const retryUpdate = defineUpdate<void, [Control?]>(updates.retry);
const holdUpdate = defineUpdate<void, [Control?]>(updates.hold);
const resolveUpdate = defineUpdate<void, [Resolution]>(updates.resolve);

export const cancelRequested = { code: 'cancel_requested', detail: 'cancelled on request' };

const MAX_TEXT = 2000;
// Temporal takes 2,000 updates and 51,200 events a run. Retries stop short, so that a resolve still fits.
const MAX_EVENTS_FOR_RETRY = 10_000;

const invalid = (message: string) => ApplicationFailure.nonRetryable(message, rejections.invalid);
const conflict = (message: string) => ApplicationFailure.nonRetryable(message, rejections.conflict);

const nameOf = ({ step, item }: { step: string; item?: string }) =>
  item === undefined ? step : `${step} (item ${item})`;

/** Lets people act on the saga, through the client, Temporal's CLI or the Web UI. */
export function handleUpdates(runner: Runner) {
  const { journal, recorder, tasks } = runner;
  const insisting = () => [...tasks].filter((task) => task.insists);

  async function control(action: 'retry' | 'hold', request?: Control) {
    await runner.gate();
    checkNotHeld(request);
    if (action === 'retry' || !isHeld(journal)) {
      const intervention = { action, at: now(), by: request?.by, note: request?.note };
      recorder.decide({ type: 'controlled', intervention });
      for (const task of insisting()) {
        // To cut its round short would use up its tries.
        if (action === 'retry' && task.isRationed && task.trying) continue;
        const seen = request?.errors?.find((entry) => entry && entryId(entry) === entryId(task.ref))?.error;
        // The round's end records it.
        if (seen && task.trying) task.entry!.error = seen;
        task.interrupt();
      }
    }
    if (action === 'retry') return;
    // Once it returns, what is left to undo is open, and can be resolved.
    const undosAreKnown = () => !journal.reason || journal.finished || tasks.size > 0;
    const awaited = () => (journal.reason && runner.version >= 2 ? [...tasks] : insisting());
    await until(() => !isHeld(journal) || (undosAreKnown() && !awaited().some((task) => task.trying)));
  }

  function checkNotHeld(request?: Control) {
    if (request?.unlessHeld && isHeld(journal)) throw conflict(ON_HOLD);
  }

  function checkControl(request?: Control) {
    checkText(request ?? {}, false);
    if (!Array.isArray(request?.errors ?? [])) throw invalid('errors must be a list');
    const goesForward = !runner.hasDirection && insisting().length === 0;
    if (goesForward && !runner.recall.isDue) throw conflict('Nothing is open');
  }

  function taskFor({ step, item }: Resolution) {
    const open = [...tasks].filter(({ resolvable }) => resolvable);
    const task = open.find(({ ref }) => ref.step === step && ref.item === item);
    if (!task) {
      const names = open.slice(0, 10).map(({ ref }) => nameOf(ref));
      throw conflict(
        `Nothing is open for the step ${nameOf({ step, item })}. Open steps: ${names.join(', ') || 'none'}`,
      );
    }
    if (task.resolution) throw conflict(`The step ${step} is being resolved already`);
    return task;
  }

  setHandler(
    cancelUpdate,
    async () => {
      await runner.stop(cancelRequested);
      await until(() => runner.hasDirection);
      return journal.committed ? 'committed' : 'undoing';
    },
    { description: 'Undo the saga, unless it has committed. Takes no input.' },
  );

  setHandler(retryUpdate, (request?: Control) => control('retry', request), {
    description: 'Try what is open again, now. Optional input: { "by", "note" }.',
    validator(request?: Control) {
      checkControl(request);
      checkNotHeld(request);
      if (workflowInfo().historyLength > MAX_EVENTS_FOR_RETRY) {
        throw conflict(
          'This run was retried too often. Terminate it, then retry: a new run takes over its log',
        );
      }
    },
  });

  setHandler(holdUpdate, (request?: Control) => control('hold', request), {
    description: 'Stop trying until a retry. Optional input: { "by", "note" }.',
    validator: checkControl,
  });

  setHandler(
    resolveUpdate,
    async (resolution) => {
      const task = taskFor(resolution);
      task.resolution = resolution;
      task.interrupt();
      await until(() => task.ended);
      if (!(task instanceof ApprovalTask) && task.entry?.outcome !== 'resolved') {
        throw conflict(
          `The service settled ${resolution.step} meanwhile. Check that it was not settled twice`,
        );
      }
    },
    {
      description:
        'A person settled a step. Input: { "step", "by", "note" }, and "item", "outcome" or "thenUndo" where needed.',
      validator(resolution) {
        checkText(resolution ?? {}, true);
        const task = taskFor(resolution);
        const { step, item, outcome, thenUndo, result } = resolution;
        if (sizeOf(payloadConverter(), result) > MAX_RESULT_BYTES)
          throw invalid('result must be at most 256 kB');
        if (task instanceof ApprovalTask || isUndecided(task.entry)) {
          if (outcome !== 'done' && outcome !== 'refused')
            throw invalid(`outcome must be done or refused for the step ${step}`);
          if (outcome === 'done' && !thenUndo && task.entry?.role !== 'pivot' && runner.reasonToUndo) {
            throw conflict(
              `It is too late to go on (${runner.reasonToUndo}). If ${step} counts as done, it will be undone ` +
                'with all earlier steps. To accept that, resolve it again with thenUndo',
            );
          }
        } else if (outcome && recorder.entry({ step, item, action: 'do' })?.outcome === 'resolved') {
          // The same request again, which must not settle the undo that the first one brought on.
          throw conflict(
            `The outcome of ${step} was decided already. To resolve its undo, leave outcome out`,
          );
        } else if (outcome !== undefined && outcome !== 'done') {
          throw invalid(`outcome must be done, or left out, for the step ${step}`);
        }
      },
    },
  );
}

function checkText(signature: Signature, required: boolean) {
  for (const field of ['by', 'note'] as const) {
    const text = signature[field];
    if (text === undefined && !required) continue;
    if (typeof text !== 'string' || !text.trim() || text.length > MAX_TEXT) {
      throw invalid(`${field} must be text of 1 to ${MAX_TEXT} characters`);
    }
  }
}
