import {
  ApplicationFailure,
  CancellationScope,
  condition,
  ContinueAsNew,
  sleep,
  TemporalFailure,
} from '@temporalio/workflow';
import { FlowSteps } from './flow-steps.js';
import type { Runner } from './runner.js';
import { until } from './scopes.js';
import type { Saga, Steps } from './steps.js';

const MAX_DETAIL_CHARS = 2000;

/** Runs the flow under its deadline, until it ends or the saga is to be undone. */
export async function goForward<S extends Steps, T>(
  runner: Runner,
  flow: (saga: Saga<S>) => Promise<T>,
): Promise<T | undefined> {
  const { journal, deadlineMs, msToDeadline } = runner;
  const expire = () => runner.stop({ code: 'deadline', detail: `not committed within ${deadlineMs} ms` });
  if (msToDeadline <= 0) await expire();
  if (runner.stopped) return undefined;

  const steps = new FlowSteps(runner);
  const scope = new CancellationScope();
  const ended = scope.run(async () => {
    if (!journal.committed) sleep(msToDeadline, { summary: 'Deadline' }).then(expire, () => {});
    try {
      const value = await flow(steps.asSaga());
      await steps.commit();
      return value;
    } catch (error) {
      await fail(runner, steps, error);
    }
  });
  // The flow may be waiting for something of its own, so a stop does not wait for the flow.
  const value = await Promise.race([ended, condition(() => runner.stopped).then(() => undefined)]);
  scope.cancel();
  return value;
}

async function fail(runner: Runner, steps: FlowSteps, error: unknown) {
  const { journal } = runner;
  if (error instanceof ContinueAsNew) await runner.drain();
  if (!(error instanceof TemporalFailure)) throw error;
  const refusal = steps.refusals.reasonOf(error);
  if (refusal) runner.express.refused = true;
  const code = error instanceof ApplicationFailure && ('code' in error ? String(error.code) : error.type);
  await runner.stop(refusal ?? { code: code || 'failed', detail: error.message.slice(0, MAX_DETAIL_CHARS) });
  await until(() => runner.hasDirection);
  // Too late to undo. The run fails, and so shows among those that need attention.
  if (journal.committed && !journal.finished) throw error;
}
