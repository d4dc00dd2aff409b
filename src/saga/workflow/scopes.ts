import { CancellationScope, condition } from '@temporalio/workflow';

/** A saga stops its work itself, at checkpoints, so no cancellation from outside may reach it. */
export const shielded = <T>(work: () => Promise<T>) => CancellationScope.nonCancellable(work);

export const until = (predicate: () => boolean) => shielded(() => condition(predicate));

/** Resolves once everything that can run now has run, and `predicate` holds. */
export function nextTurn(predicate = () => true) {
  // A condition is tested at once, and then each time the workflow has nothing else to do.
  let tests = 0;
  return until(() => ++tests > 1 && predicate());
}
