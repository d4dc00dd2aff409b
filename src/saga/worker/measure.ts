import type { Context } from '@temporalio/activity';
import type { Call } from '../model/call.js';
import type { Tried } from './try.js';

/** Adds the tries of one activity to the worker's metrics. */
export function measure({ metricMeter, info }: Context, call: Omit<Call, 'key'>, tries: Tried[]) {
  const { step, action } = call;
  const times = metricMeter.createHistogram(
    'saga_step_milliseconds',
    'int',
    undefined,
    'Time of one try of a step or an undo',
  );
  for (const { ending, ms } of tries)
    times.record(Math.round(ms), { step, action, outcome: ending.pending ? 'pending' : ending.outcome });
  if (info.attempt > 1 && !call.pending)
    metricMeter
      .createCounter('saga_step_retries', undefined, 'Tries after the first')
      .add(1, { step, action });
}
