// A run counts a result only when it has it, and a thousand large ones at once would overfill its history
// before that. So each worker keeps count too.
import type { Context } from '@temporalio/activity';
import type { Call } from '../model/call.js';
import { MAX_SAGA_BYTES } from '../model/limits.js';
import { unknownBecause, type Ending } from '../model/receipt.js';

/** Results below this cannot fill a history with as many calls as may run at once. */
const SMALL_BYTES = 2000;
const MAX_RUN_BYTES = 1.5 * MAX_SAGA_BYTES;
const MAX_RUNS = 10_000;

const bytesByRun = new Map<string, number>();

/** The ending, or one without its result once the run's results are far past what a saga may have. */
export function withinBudget({ info }: Context, { action }: Call, ending: Ending): Ending {
  const bytes = Buffer.byteLength(JSON.stringify(ending.result) ?? '');
  if (bytes < SMALL_BYTES || ending.outcome !== 'done') return ending;
  const { runId } = info.workflowExecution!;
  const total = (bytesByRun.get(runId) ?? 0) + bytes;
  if (bytesByRun.size >= MAX_RUNS) bytesByRun.clear();
  bytesByRun.set(runId, total);
  if (total <= MAX_RUN_BYTES) return ending;
  if (action === 'undo') return { outcome: 'done' };
  return unknownBecause(
    'result_too_large',
    `the saga's results are over ${MAX_SAGA_BYTES / 1e6} MB`,
    'tries',
  );
}
