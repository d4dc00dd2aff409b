import { CancellationScope, condition } from '@temporalio/workflow';

/** The runner stops work itself, at safe points, so no cancellation from outside may reach it. */
export const shielded = <T>(work: () => Promise<T>) => CancellationScope.nonCancellable(work);

export const until = (predicate: () => boolean) => shielded(() => condition(predicate));
