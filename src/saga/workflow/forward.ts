import {
  ApplicationFailure,
  CancellationScope,
  condition,
  ContinueAsNew,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import { hasDirection, isFlowOver } from '../model/direction.js';
import { timers } from '../model/protocol.js';
import { MAX_OVERRUN_MS } from './deadline.js';
import type { FlowCalls } from './flow-calls.js';
import { FlowSteps } from './flow-steps.js';
import { drain, type Parts } from './parts.js';
import { nextTurn, until } from './scopes.js';
import type { Saga, Steps } from './steps.js';

const MAX_DETAIL_CHARS = 2000;

type Needed = Omit<Parts, 'recall'>;

/** Runs the flow under its deadline, until it ends or the saga is aborted. */
export async function goForward<S extends Steps, T>(
  parts: Needed,
  flow: (saga: Saga<S>) => Promise<T>,
): Promise<{ value?: T; calls?: FlowCalls }> {
  const { rules, recorder, coordinator, deadline } = parts;
  const { journal } = recorder;
  const leftMs = rules.msToDeadline(journal);
  if (leftMs <= 0) await coordinator.abort(deadline.reason);
  if (isFlowOver(journal)) return {};

  const steps = new FlowSteps(parts);
  const scope = new CancellationScope();
  const ended = scope.run(async () => {
    if (!journal.committed) watchDeadline(parts, leftMs);
    try {
      const value = await flow(steps.asSaga());
      await steps.commit(value);
      if (isRerun(parts)) await finishRerun(parts, steps);
      return value;
    } catch (error) {
      await abortFor(error, parts, steps);
    }
  });
  // The flow may be waiting for something of its own, so an abort does not wait for the flow.
  let isRunning = true;
  const aborted = condition(() => isRunning && isFlowOver(journal));
  const value = await Promise.race([ended, aborted.then(() => undefined)]);
  // A condition that comes true costs the worker another entry into the sandbox.
  isRunning = false;
  scope.cancel();
  return { value, calls: steps.calls };
}

const isRerun = ({ rules, recorder }: Needed) => rules.version >= 2 && recorder.hasRecalled;

/** Calls that an earlier run settled have no task, so a branch that the flow never awaited may still be among them. */
async function finishRerun(parts: Needed, steps: FlowSteps) {
  await nextTurn();
  await drain(parts);
  await steps.calls.caughtUp();
}

function watchDeadline({ rules, recorder, coordinator, deadline }: Needed, leftMs: number) {
  const setTimer = (ms: number) =>
    void sleep(ms, { summary: timers.deadline }).then(
      () => coordinator.abort(deadline.reason),
      () => {},
    );
  if (rules.version < 2 || leftMs <= MAX_OVERRUN_MS) return setTimer(leftMs);
  const at = (deadline.at = Date.now() + leftMs);
  const isNeeded = () =>
    !hasDirection(recorder.journal) && !coordinator.tasks.some((task) => task.endsByDeadline);
  void nextTurn(isNeeded).then(() => {
    if (hasDirection(recorder.journal)) return;
    deadline.hasTimer = true;
    setTimer(Math.max(1, at - Date.now()));
  });
}

/** Deals with what a flow threw. Anything but a Temporal failure is a bug, and goes on to stall the run. */
async function abortFor(error: unknown, parts: Needed, steps: FlowSteps) {
  const { journal } = parts.recorder;
  if (error instanceof ContinueAsNew) {
    steps.refusals.noteCommit();
    if (isRerun(parts)) await finishRerun(parts, steps);
    await drain(parts);
    if (parts.rules.version < 2) throw error;
    // The next run may commit, and would not know of a refusal that this one has ignored.
    await steps.checkRefusals([]);
    await parts.coordinator.checkpoint();
    if (isFlowOver(journal)) return;
    if (steps.calls.mistake) throw steps.calls.mistake;
    parts.recorder.record({ type: 'continued' });
  }
  if (!(error instanceof TemporalFailure)) throw error;
  const refusal = steps.refusals.reasonOf(error);
  if (refusal) parts.express.onRefusalLeftFlow();
  const code = error instanceof ApplicationFailure && ('code' in error ? String(error.code) : error.type);
  await parts.coordinator.abort(
    refusal ?? { code: code || 'failed', detail: error.message.slice(0, MAX_DETAIL_CHARS) },
  );
  await until(() => hasDirection(journal));
  // Too late to undo. The run fails, and so shows among those that need attention.
  if (journal.committed && !journal.finished) throw error;
}
