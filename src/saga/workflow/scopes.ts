import { CancellationScope, condition } from '@temporalio/workflow';

/** A saga stops its work itself, at checkpoints, so no cancellation from outside may reach it. */
export const shielded = <T>(work: () => Promise<T>) => CancellationScope.nonCancellable(work);

export const until = (predicate: () => boolean) => shielded(() => condition(predicate));
