import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  metricMeter,
  sleep,
  TemporalFailure,
  workflowInfo,
  ContinueAsNew,
} from '@temporalio/workflow';
import { stateOf } from '../model/journal.js';
import { defaultPolicy, layered, type Policy } from '../model/policy.js';
import { memoFields, type StartMemo } from '../model/protocol.js';
import type { SagaState } from '../model/state.js';
import { cancelRequested, handleUpdates } from './operator.js';
import { Runner, shielded } from './runner.js';
import type { Saga, Steps } from './steps.js';

export interface SagaResult<T = unknown> extends SagaState {
  /** What the flow returned, if this run saw it end. */
  value?: T;
}

/**
 * Runs `flow` as a saga and returns its final state, `confirmed` or `cancelled`. A Temporal failure that
 * leaves the flow undoes the saga. Any other error is a bug, and stalls the run until a fix is deployed.
 * A policy given at the start overrides `defaults`.
 */
export async function runSaga<S extends Steps, T>(
  steps: S,
  flow: (saga: Saga<S>) => Promise<T>,
  defaults?: Partial<Omit<Policy, 'mode'>>,
): Promise<SagaResult<T>> {
  const start = workflowInfo().memo?.[memoFields.start] as StartMemo | undefined;
  const approvalsMs = Object.values(steps).reduce((sum, step) => sum + (step.timeLimitMs ?? 0), 0);
  const policy = layered<Policy>(
    defaultPolicy,
    { deadlineMs: defaultPolicy.deadlineMs + approvalsMs },
    defaults,
    start?.policy,
  );
  const runner = new Runner(steps, policy, start);
  const { journal, recorder } = runner;

  handleUpdates(runner);
  CancellationScope.current().cancelRequested.catch(() => runner.stop(cancelRequested));

  return shielded(async () => {
    recorder.showStatus();
    await runner.gate();
    void runner.watchForResets();
    await runner.settleUndecided();
    if (start?.resumes) await runner.stop(start.resumes.reason);

    const value = await goForward(runner, policy.deadlineMs, () => flow(sagaFor(steps, runner)));
    if (journal.reason) await runner.unwind();
    await runner.drain();
    if (!allHandlersFinished()) await condition(allHandlersFinished);

    // For a confirmed saga, the end of the run is this fact's record.
    recorder.observe({ type: 'finished' });
    const state = stateOf(journal);
    metricMeter
      .createCounter('saga_outcomes', undefined, 'Sagas that ended')
      .add(1, { status: state.status });
    return { ...state, value };
  });
}

/** Runs the flow under its deadline, until it ends or the saga is to be undone. */
async function goForward<T>(
  runner: Runner,
  deadlineMs: number,
  flow: () => Promise<T>,
): Promise<T | undefined> {
  const { journal } = runner;
  const stopped = () => journal.reason !== undefined || journal.finished;
  const expire = () => runner.stop({ code: 'deadline', detail: `not committed within ${deadlineMs} ms` });

  const leftMs = new Date(journal.startedAt ?? workflowInfo().startTime).getTime() + deadlineMs - Date.now();
  if (leftMs <= 0) await expire();
  if (stopped()) return undefined;

  const scope = new CancellationScope();
  const ended = scope.run(async () => {
    if (!journal.committed) sleep(leftMs, { summary: 'Deadline' }).then(expire, () => {});
    try {
      const value = await flow();
      await runner.commit();
      return value;
    } catch (error) {
      await fail(runner, error);
    }
  });
  // The flow may be waiting for something of its own, so a stop does not wait for the flow.
  const value = await Promise.race([ended, condition(stopped).then(() => undefined)]);
  scope.cancel();
  return value;
}

async function fail(runner: Runner, error: unknown) {
  if (error instanceof ContinueAsNew) await runner.drain();
  if (!(error instanceof TemporalFailure)) throw error;
  const refusal = runner.refusals.get(error);
  if (refusal) runner.express.refused = true;
  const code =
    (error instanceof ApplicationFailure && ('code' in error ? String(error.code) : error.type)) || 'failed';
  await runner.stop(refusal ?? { code, detail: error.message });
  await shielded(() => condition(() => runner.journal.committed || runner.journal.reason !== undefined));
  // Too late to undo. The run fails, and so shows among those that need attention.
  if (runner.journal.committed && !runner.journal.finished) throw error;
}

function sagaFor<S extends Steps>(steps: S, runner: Runner): Saga<S> {
  const callable = (final: boolean) =>
    Object.fromEntries(
      Object.entries(steps)
        .filter(([, step]) => (step.kind === 'final') === final)
        .map(([name]) => [
          name,
          (input: unknown, round?: { item: string | number }) =>
            runner.step(name, input, round && String(round.item)),
        ]),
    );
  const commit = () => {
    void runner.commit();
    return callable(true);
  };
  return { ...callable(false), commit } as Saga<S>;
}
