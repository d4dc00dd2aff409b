import type { Context } from '@temporalio/activity';
import type { Call } from '../model/call.js';
import type { Ending } from '../model/receipt.js';

/** Adds one try to the worker's metrics. */
export function measure({ metricMeter, info }: Context, call: Call, ending: Ending, ms: number) {
  const { step, action } = call;
  metricMeter
    .createHistogram('saga_step_milliseconds', 'int', undefined, 'Time of one try of a step or an undo')
    .record(Math.round(ms), { step, action, outcome: ending.pending ? 'pending' : ending.outcome });
  if (info.attempt > 1 && !call.pending) {
    metricMeter
      .createCounter('saga_step_retries', undefined, 'Tries after the first')
      .add(1, { step, action });
  }
}
