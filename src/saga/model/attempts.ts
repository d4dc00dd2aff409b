// When a step or a compensation is attempted, retried, or escalated to a person. Pure functions of the journal.
import type { Poll } from './call.js';
import { entryOf, isHeld, isPending, isUndecided, verdictOf, type Journal } from './journal.js';
import type { StepPolicy } from './policy.js';
import { CUT_OFF_BY_RESET } from './protocol.js';
import { unknownBecause, type Ending, type Receipt } from './receipt.js';
import { describeCause, type Cause, type StepRef } from './state.js';

const MAX_INTERVAL_MS = 60_000;
const MAX_OUTAGE_INTERVAL_MS = 300_000;
const MAX_UNTAKEN_MS = 300_000;
/** Each piece of news about a pending step writes history. After this many, only its answer does. */
const MAX_POLL_ROUNDS = 20;

const keyExpired = unknownBecause(
  'key_expired',
  'the provider may have forgotten the key, so no call is safe. Look it up there, and resolve the step',
  'person',
);

/** A call that has had no answer for this long counts as failing. */
export const FAILING_AFTER_MS = 3000;

/** A step or a compensation, with the rules for its attempts. */
export interface Subject {
  ref: StepRef;
  policy: StepPolicy;
  /** The `LIBRARY_VERSION` of the run. */
  version: number;
  /** The attempts declared on the step. Only an operator's retry grants more. */
  maxAttempts?: number;
  /** The `pendingLimitMs` declared on the step. Without it, the deadline limits a step that may give up. */
  maxPendingMs?: number;
  keyLifetimeMs?: number;
  /** Set if it runs on another task queue than the saga's, which may have no worker. */
  taskQueue?: string;
  /** Its first attempt is a local activity. */
  local?: boolean;
  /** Its input is in no history, so only a person can settle it. */
  inputLost?: boolean;
}

/** One activity with Temporal's retries, which write no history however many there are. */
export interface Round {
  local?: boolean;
  /** It is one try, in a batch. */
  batched?: true;
  /** It has the tries that the batch before it left. */
  followsBatch?: true;
  /** Absent: no end to them. */
  attempts?: number;
  /** The wait after its first attempt. */
  intervalMs: number;
  /** The wait before its first attempt, which ends at `nextLimitAt` in any case. */
  waitMs?: number;
  /** It asks after a pending step, and a further `Pending` does not end it. */
  poll?: Poll;
  /** The time after which none of its attempts starts. */
  endsAt?: number;
  /** It fails if no worker takes an attempt within this time. */
  takenWithinMs?: number;
}

export type Action =
  /** Nothing has been done yet. */
  | { type: 'begin' }
  /** With a `lastError`, a person is called as well. Without a `round`, the attempts start afresh. */
  | { type: 'attempt'; round?: Round; lastError?: string }
  /** Call a person, and make no attempt until an operator acts. */
  | { type: 'escalate'; lastError: string; onlyHeld?: true }
  /** Take this as the answer, without a call. */
  | { type: 'conclude'; ending: Ending }
  | { type: 'end' };

/** Whether it may not give up: a compensation, a step after the commit, or one that decides the direction. */
export const mustSettle = (journal: Journal, ref: StepRef) =>
  ref.action === 'undo' || journal.committed || isUndecided(entryOf(journal, ref));

/** Whether it has a verdict, or the saga no longer needs one. */
export const isObsolete = (journal: Journal, ref: StepRef) =>
  journal.finished ||
  !!verdictOf(entryOf(journal, ref)) ||
  (journal.reason !== undefined && !mustSettle(journal, ref));

/** Whether each round needs an operator's leave: its attempts are declared, or it has asked for a person. */
export function isLimited(journal: Journal, { ref, version, maxAttempts }: Subject) {
  const { doubted, outcome } = entryOf(journal, ref) ?? {};
  return version >= 2 && (maxAttempts !== undefined || !!doubted || outcome === 'refused');
}

/** Temporal does not say how many attempts an interrupted round made, so any round uses up a limit. */
const isExhausted = (journal: Journal, subject: Subject) =>
  isLimited(journal, subject) && !!entryOf(journal, subject.ref)?.tried;

/** When the provider may have forgotten the key that a call depends on. */
function keyExpiresAt(journal: Journal, { ref, keyLifetimeMs = Infinity }: Subject, now: number) {
  const step = entryOf(journal, { ...ref, action: 'do' });
  // The undo of a step that gave no answer has only the step's key to find the effect by.
  const firstAt = (step?.outcome === 'done' ? entryOf(journal, ref) : step)?.firstAt;
  return (firstAt ? Date.parse(firstAt) : now) + keyLifetimeMs;
}

/** When it will have been pending for too long, even if its latest check has failed. */
function overdueAt(journal: Journal, { ref, policy, maxPendingMs = Infinity }: Subject) {
  const entry = entryOf(journal, ref);
  const limitMs = mustSettle(journal, ref) ? policy.pendingLimitMs : maxPendingMs;
  return entry?.polls ? Date.parse(entry.polls.since) + limitMs : Infinity;
}

/** The next time at which the decision changes by itself. */
export function nextLimitAt(journal: Journal, subject: Subject, now: number) {
  const isEscalated = entryOf(journal, subject.ref)?.open;
  return Math.min(keyExpiresAt(journal, subject, now), isEscalated ? Infinity : overdueAt(journal, subject));
}

/** What to do now. `planned` is what was decided before the wait that has just ended. */
export function nextAction(
  journal: Journal,
  subject: Subject,
  planned: Action,
  now: number,
): Exclude<Action, { type: 'begin' | 'attempt' }> | { type: 'attempt'; round: Round; lastError?: string } {
  const { ref } = subject;
  const entry = entryOf(journal, ref);
  const lastError = describe(entry?.error);
  const isBound = mustSettle(journal, ref);
  if (isObsolete(journal, ref)) return { type: 'end' };
  if (now >= keyExpiresAt(journal, subject, now))
    return entry?.error?.code === keyExpired.error!.code
      ? { type: 'escalate', lastError }
      : { type: 'conclude', ending: keyExpired };
  const followsBatch = planned.type === 'attempt' && planned.round?.followsBatch;
  if (isExhausted(journal, subject) && !followsBatch)
    return isBound ? { type: 'escalate', lastError } : { type: 'end' };
  if (isHeld(journal) && isBound)
    return { type: 'escalate', lastError: 'held by an operator', onlyHeld: true };
  if (subject.inputLost) return { type: 'escalate', lastError };

  const round = (planned.type === 'attempt' && planned.round) || firstRound(journal, subject);
  if (now >= overdueAt(journal, subject)) {
    const lastError = `still_pending: since ${entry!.polls!.since}, for ${entry!.wait?.detail ?? 'an answer'}`;
    return isBound ? { type: 'attempt', round, lastError } : { type: 'end' };
  }
  // Tries that never start would never run out, and so never call a person. The deadline ends any other step.
  if (subject.taskQueue && isBound && !entry?.open && !round.poll) {
    const { timeoutMs, undoAttempts } = subject.policy;
    return {
      type: 'attempt',
      round: { ...round, takenWithinMs: Math.min(timeoutMs * undoAttempts, MAX_UNTAKEN_MS) },
    };
  }
  const isLocal = planned.type === 'begin' && subject.local && !isBound;
  return { type: 'attempt', round: isLocal ? { ...round, local: true, attempts: 1 } : round };
}

export interface RoundEnd {
  round: Round;
  receipt: Receipt;
  interrupted: boolean;
  /** Its next attempt would have started after its `endsAt`. */
  isOutOfTime?: boolean;
}

/** What to plan once a round has ended, and its receipt is in the journal. */
export function afterRound(
  journal: Journal,
  subject: Subject,
  { round, receipt, interrupted, isOutOfTime }: RoundEnd,
): Action {
  const { ref, policy } = subject;
  const lastError = describe(receipt.error);
  const isBound = mustSettle(journal, ref);
  if (receipt.deferredFor) return { type: 'begin' };
  if (verdictOf(entryOf(journal, ref))) return { type: 'end' };
  if (receipt.halt === 'person' || (receipt.halt && isBound)) return { type: 'escalate', lastError };
  // A check that fails is followed by a fresh set of tries.
  if (isOutOfTime || receipt.pending || (round.poll && !receipt.halt)) {
    const endedAt = Date.parse(receipt.at);
    // A worker without the plugin may end every round, and only growing waits then keep history short.
    const leastMs =
      round.poll === 'untilAnswer' ? (endedAt - Date.parse(entryOf(journal, ref)!.polls!.since)) / 10 : 0;
    const waitMs = isOutOfTime
      ? round.endsAt! - endedAt
      : Math.max(receipt.retryAfterMs ?? policy.retryIntervalMs, leastMs);
    return { type: 'attempt', round: { ...firstRound(journal, subject), waitMs: interrupted ? 0 : waitMs } };
  }
  if (interrupted || receipt.error?.code === CUT_OFF_BY_RESET) return { type: 'attempt' };
  const left = round.batched && !receipt.halt ? firstRound(journal, subject).attempts! - 1 : 0;
  if (left > 0) return { type: 'attempt', round: { ...restOf(left, receipt, policy), followsBatch: true } };
  if (isExhausted(journal, subject)) return { type: 'attempt' };

  if (round.local && !receipt.halt) {
    // A local attempt that was cut off after a second does not count as one of the step's.
    if (receipt.error?.code === 'timeout') return { type: 'attempt' };
    const attempts = policy.stepAttempts - 1;
    return attempts ? { type: 'attempt', round: restOf(attempts, receipt, policy) } : { type: 'end' };
  }
  if (!isBound) return { type: 'end' };
  const intervalMs = intervalAfter(receipt.attempts + 1, policy);
  return { type: 'attempt', lastError, round: { intervalMs, waitMs: receipt.retryAfterMs ?? intervalMs } };
}

/** The round that follows a single try. */
const restOf = (attempts: number, { retryAfterMs }: Receipt, policy: StepPolicy): Round => ({
  attempts,
  waitMs: retryAfterMs ?? policy.retryIntervalMs,
  intervalMs: intervalAfter(2, policy),
});

function firstRound(journal: Journal, { ref, policy, maxAttempts }: Subject): Round {
  const entry = entryOf(journal, ref);
  if (isPending(entry)) {
    const poll = entry!.polls!.rounds < MAX_POLL_ROUNDS ? 'untilNews' : 'untilAnswer';
    return { poll, intervalMs: policy.retryIntervalMs };
  }
  const byPolicy = ref.action === 'undo' || journal.committed ? policy.undoAttempts : policy.stepAttempts;
  return { attempts: maxAttempts ?? byPolicy, intervalMs: policy.retryIntervalMs };
}

/**
 * Temporal's retry policy for a round. `chance` is from 0 to 1, and stretches or shrinks every wait by up to
 * a third, so that calls which failed together are not repeated together.
 */
export function backoffOf({ attempts, poll, intervalMs }: Round, policy: StepPolicy, chance: number) {
  const jitter = (ms: number) => Math.max(1, Math.round((ms * (2 + 2 * chance)) / 3));
  const usualMs = maxIntervalMs(policy);
  // Once a person has been called, waits grow more slowly, but beyond their usual limit.
  const isLongOutage = attempts === undefined && !poll;
  return {
    maximumAttempts: attempts,
    initialInterval: jitter(intervalMs),
    backoffCoefficient: isLongOutage ? (intervalMs < usualMs ? 1.5 : 1.1) : 2,
    maximumInterval: jitter(isLongOutage ? Math.max(usualMs, MAX_OUTAGE_INTERVAL_MS) : usualMs),
  };
}

const maxIntervalMs = (policy: StepPolicy) => Math.max(MAX_INTERVAL_MS, policy.retryIntervalMs);

const intervalAfter = (attempts: number, policy: StepPolicy) =>
  Math.min(policy.retryIntervalMs * 2 ** (attempts - 1), maxIntervalMs(policy));

const describe = (error?: Cause) => (error ? describeCause(error) : 'no_answer');
