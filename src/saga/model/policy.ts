export interface StepPolicy {
  /** One try. Default 10 s. */
  timeoutMs: number;
  /** Tries of a step before its outcome counts as unknown. Default 10. Declared on a step, a hard limit. */
  stepAttempts: number;
  /**
   * Tries of an undo, or of a step after the commit, before a person is called. Default 10, and tries go on
   * afterwards. Declared on a step, a hard limit.
   */
  undoAttempts: number;
  /** The first wait between tries. It doubles, up to a minute. Default 1 s. */
  retryIntervalMs: number;
  /**
   * How long an undo, a pivot or a step after the commit may stay pending before a person is called. Default
   * a day. Declared on any other step, it is how long that may stay pending before the saga is undone.
   */
  pendingLimitMs: number;
}

export interface Policy extends StepPolicy {
  /** A saga not committed by then is undone. Default 15 minutes plus the time limits declared on its steps. */
  deadlineMs: number;
  /** The saga commits no sooner than this after its start, so that it can be cancelled. Default 0. */
  cancelWindowMs: number;
  /** `strict`: no undo starts until the one before it is settled. Default `reverse`: a stuck one gives way. */
  undoOrder: 'reverse' | 'strict';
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
  pendingLimitMs: 86_400_000,
  deadlineMs: 900_000,
  cancelWindowMs: 0,
  undoOrder: 'reverse',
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

/** Stands for `Infinity`, which neither JSON nor Temporal's timers can hold. */
export const FOREVER_MS = 50 * 365 * 86_400_000;
const MAX_ATTEMPTS = 2 ** 31 - 1;

type Numbers = Partial<Policy> & {
  timeLimitMs?: number;
  heartbeatTimeoutMs?: number;
  keyLifetimeMs?: number;
};

const durations = [
  'timeoutMs',
  'retryIntervalMs',
  'pendingLimitMs',
  'deadlineMs',
  'cancelWindowMs',
  'timeLimitMs',
  'heartbeatTimeoutMs',
  'keyLifetimeMs',
] as const;
const counts = ['stepAttempts', 'undoAttempts'] as const;

/** The same policy, with the most that Temporal takes in place of anything larger. */
export function bounded<P extends Numbers>(policy: P): P {
  const result: Numbers = { ...policy };
  for (const name of durations) if (policy[name]! > FOREVER_MS) result[name] = FOREVER_MS;
  for (const name of counts) if (policy[name]! > MAX_ATTEMPTS) result[name] = MAX_ATTEMPTS;
  return result as P;
}

/** What is wrong with a policy, if anything. */
export function mistakeIn(given: Numbers): string | undefined {
  const policy = bounded(given);
  for (const name of [...durations, ...counts]) {
    const value = policy[name];
    const isCount = name.endsWith('Attempts');
    const least = name === 'cancelWindowMs' ? 0 : 1;
    if (value === undefined || ((isCount ? Number.isInteger : Number.isFinite)(value) && value >= least))
      continue;
    return `${name} must be a ${isCount ? 'whole number' : 'number of milliseconds'} from ${least} to Infinity, not ${value}`;
  }
  if (![undefined, 'standard', 'express'].includes(policy.mode))
    return `mode must be standard or express, not ${policy.mode}`;
  if (![undefined, 'reverse', 'strict'].includes(policy.undoOrder))
    return `undoOrder must be reverse or strict, not ${policy.undoOrder}`;
}

/** A try gets this much more than its `timeoutMs`, since an activity that times its own call out can say why. */
export const GRACE_MS = 1000;
