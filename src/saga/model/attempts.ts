// When a step or a compensation is attempted, retried, or escalated to a person. Pure functions of the journal.
import type { Receipt } from './call.js';
import { entryOf, isHeld, isUndecided, verdictOf, type Journal } from './journal.js';
import type { StepPolicy } from './policy.js';
import { CUT_OFF_BY_RESET } from './protocol.js';
import { describeCause, type Cause, type StepRef } from './state.js';

const MAX_INTERVAL_MS = 60_000;

/** A step or a compensation, with the rules for its attempts. */
export interface Subject {
  ref: StepRef;
  policy: StepPolicy;
  /** The `LIBRARY_VERSION` of the run. */
  version: number;
  /** The attempts declared on the step. Only an operator's retry grants more. */
  maxAttempts?: number;
  /** Its first attempt is a local activity. */
  local?: boolean;
  /** Its input is in no history, so only a person can settle it. */
  inputLost?: boolean;
}

/** One activity with Temporal's retries, which write no history however many there are. */
export interface Round {
  local?: boolean;
  /** Absent: no end to them. */
  attempts?: number;
  /** The wait after its first attempt. */
  intervalMs: number;
  /** The wait before its first attempt. */
  waitMs?: number;
}

export type Action =
  /** Nothing has been done yet. */
  | { type: 'begin' }
  /** With a `lastError`, a person is called as well. Without a `round`, the attempts start afresh. */
  | { type: 'attempt'; round?: Round; lastError?: string }
  /** Call a person, and make no attempt until an operator acts. */
  | { type: 'escalate'; lastError: string; onlyHeld?: true }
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

/** What to do now. `planned` is what was decided before the wait that has just ended. */
export function nextAction(
  journal: Journal,
  subject: Subject,
  planned: Action,
): Exclude<Action, { type: 'begin' | 'attempt' }> | { type: 'attempt'; round: Round } {
  const { ref } = subject;
  const lastError = describe(entryOf(journal, ref)?.error);
  const isBound = mustSettle(journal, ref);
  if (isObsolete(journal, ref)) return { type: 'end' };
  if (isExhausted(journal, subject)) return isBound ? { type: 'escalate', lastError } : { type: 'end' };
  if (isHeld(journal) && isBound)
    return { type: 'escalate', lastError: 'held by an operator', onlyHeld: true };
  if (subject.inputLost) return { type: 'escalate', lastError };

  const round = (planned.type === 'attempt' && planned.round) || firstRound(journal, subject);
  const isLocal = planned.type === 'begin' && subject.local && !isBound;
  return { type: 'attempt', round: isLocal ? { ...round, local: true, attempts: 1 } : round };
}

/** What to plan once a round has ended, and its receipt is in the journal. */
export function afterRound(
  journal: Journal,
  subject: Subject,
  { round, receipt, interrupted }: { round: Round; receipt: Receipt; interrupted: boolean },
): Action {
  const { ref, policy } = subject;
  const lastError = describe(receipt.error);
  const isBound = mustSettle(journal, ref);
  if (verdictOf(entryOf(journal, ref))) return { type: 'end' };
  if (receipt.halt === 'person' || (receipt.halt && isBound)) return { type: 'escalate', lastError };
  if (isExhausted(journal, subject) || interrupted || receipt.error?.code === CUT_OFF_BY_RESET)
    return { type: 'attempt' };

  if (round.local && !receipt.halt) {
    // A local attempt that was cut off after a second does not count as one of the step's.
    if (receipt.error?.code === 'timeout') return { type: 'attempt' };
    const attempts = policy.stepAttempts - 1;
    const waitMs = receipt.retryAfterMs ?? policy.retryIntervalMs;
    return attempts
      ? { type: 'attempt', round: { attempts, waitMs, intervalMs: intervalAfter(2, policy) } }
      : { type: 'end' };
  }
  if (!isBound) return { type: 'end' };
  const intervalMs = intervalAfter(receipt.attempts + 1, policy);
  return { type: 'attempt', lastError, round: { intervalMs, waitMs: receipt.retryAfterMs ?? intervalMs } };
}

function firstRound(journal: Journal, { ref, policy, maxAttempts }: Subject): Round {
  const byPolicy = ref.action === 'undo' || journal.committed ? policy.undoAttempts : policy.stepAttempts;
  return { attempts: maxAttempts ?? byPolicy, intervalMs: policy.retryIntervalMs };
}

export const maxIntervalMs = (policy: StepPolicy) => Math.max(MAX_INTERVAL_MS, policy.retryIntervalMs);

const intervalAfter = (attempts: number, policy: StepPolicy) =>
  Math.min(policy.retryIntervalMs * 2 ** (attempts - 1), maxIntervalMs(policy));

const describe = (error?: Cause) => (error ? describeCause(error) : 'no_answer');
