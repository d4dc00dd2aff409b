export interface StepPolicy {
  /** One try. Default 10 s. */
  timeoutMs: number;
  /** Tries of a step before its outcome counts as unknown. Default 10. */
  stepAttempts: number;
  /** Tries of an undo, or of a step after the commit, before a person is called. Default 10. */
  undoAttempts: number;
  /** The first wait between tries. It doubles, up to a minute. Default 1 s. */
  retryIntervalMs: number;
}

export interface Policy extends StepPolicy {
  /** A saga not committed by then is undone. Default 15 minutes plus the time limits of its approvals. */
  deadlineMs: number;
  /** `express` runs the first try of each step as a local activity. Default `standard`. */
  mode: 'standard' | 'express';
  /** Whether `confirmed` and `cancelled` events are raised, besides alerts. Default false. */
  outcomeEvents: boolean;
}

export const defaultPolicy: Policy = {
  timeoutMs: 10_000,
  stepAttempts: 10,
  undoAttempts: 10,
  retryIntervalMs: 1000,
  deadlineMs: 900_000,
  mode: 'standard',
  outcomeEvents: false,
};

/** Later layers win; an undefined value leaves the earlier one standing. */
export function layered<P extends object>(base: P, ...layers: (Partial<P> | undefined)[]): P {
  const given = layers
    .flatMap((layer) => Object.entries(layer ?? {}))
    .filter(([, value]) => value !== undefined);
  return { ...base, ...Object.fromEntries(given) };
}
