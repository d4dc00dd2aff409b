// A saga's state is a fold over facts. The workflow folds them as they happen and the client folds
// them out of event history, both with `apply`, so the two cannot disagree.
import type { Receipt } from './call.js';
import {
  describeCause,
  refOf,
  type Intervention,
  type LogEntry,
  type Reason,
  type SagaState,
  type Status,
  type StepRef,
} from './state.js';

export interface Entry extends LogEntry {
  input?: unknown;
  /** A `pivot` decides the direction. What is `owed` has to succeed: an undo, or a step after the commit. */
  role?: 'pivot' | 'owed';
  /** A try said that only a person can tell what to do. */
  doubted?: true;
  /** It has been tried since an operator last asked for a retry. */
  tried?: boolean;
  /** `onlyHeld`: it is open for no other reason than a hold. */
  open?: { since: string; lastError: string; onlyHeld?: boolean };
}

export interface Journal {
  entries: Record<string, Entry>;
  committed: boolean;
  finished: boolean;
  reason?: Reason;
  startedAt?: string;
  /** See `Call`. */
  sagaStartedAt?: string;
  /** The first run's arguments, packed. Set only if a later run was given others. */
  firstArgs?: unknown[];
  /** The run cannot read what earlier runs did, and so cannot move. */
  blocked?: { since: string; lastError: string };
  /** In express mode, the steps that a lost run may have done, once a run has worked that out. */
  inDoubt?: string[];
  /** Some run was in express mode, so steps may have run that no history shows. */
  express?: boolean;
  /** The latest retry or hold, or the resolve that ended a hold. `unlogged` while it waits for an entry to show on. */
  control?: Intervention & { unlogged?: boolean };
}

export type Fact =
  | { type: 'started'; ref: StepRef; at: string; input?: unknown; pivot?: true }
  | { type: 'ended'; receipt: Receipt }
  | { type: 'stuck'; ref: StepRef; at: string; lastError: string; onlyHeld?: boolean }
  | { type: 'controlled'; intervention: Intervention }
  | { type: 'resolved'; ref: StepRef; intervention: Intervention; result?: unknown; endsHold?: boolean }
  | { type: 'blocked'; at: string; lastError: string }
  | { type: 'aborted'; reason: Reason }
  | { type: 'committed' }
  | { type: 'finished' }
  | { type: 'recalled'; journal: Journal };

export const emptyJournal = (): Journal => ({ entries: {}, committed: false, finished: false });

export const entryId = ({ action, step, item }: StepRef) => JSON.stringify([action, step, item]);

/** What an entry finally came to, by the service's answer or an operator's word. */
export function verdictOf(entry: Entry | undefined): 'done' | 'refused' | undefined {
  if (entry?.outcome === 'resolved') return entry.interventions?.at(-1)?.outcome ?? 'done';
  if (entry?.outcome === 'refused') return entry.role === 'owed' ? undefined : 'refused';
  return entry?.outcome === 'done' ? 'done' : undefined;
}

/** Whether the saga can go in neither direction until this entry has a verdict. */
export const isUndecided = (entry: Entry | undefined) =>
  entry !== undefined &&
  !verdictOf(entry) &&
  entry.role !== 'owed' &&
  (entry.role === 'pivot' || !!entry.doubted);

export const isOutstanding = (entry: Entry) =>
  isUndecided(entry) || (entry.role === 'owed' && !verdictOf(entry));

export const isUndecidedPivot = (entry: Entry) => entry.role === 'pivot' && isUndecided(entry);

export const isHeld = (journal: Journal) => journal.control?.action === 'hold';

export function apply(journal: Journal, fact: Fact): void {
  if (journal.finished) return;
  switch (fact.type) {
    case 'started':
      return change(journal, fact.ref, fact.at, (entry) => {
        Object.assign(entry, { outcome: 'running', at: fact.at, input: fact.input, tried: true });
        if (fact.pivot) entry.role ??= 'pivot';
      });
    case 'ended':
      return change(journal, fact.receipt, fact.receipt.at, (entry) => {
        const { outcome, at, attempts, result, error } = fact.receipt;
        Object.assign(entry, {
          outcome,
          at,
          result,
          error,
          attempts: entry.attempts + attempts,
          tried: true,
        });
        if (fact.receipt.halt === 'person') entry.doubted = true;
        if (entry.open && error) entry.open.lastError = describeCause(error);
      });
    case 'stuck':
      return change(journal, fact.ref, fact.at, (entry) => {
        entry.open ??= { since: fact.at, lastError: fact.lastError, onlyHeld: fact.onlyHeld };
      });
    case 'resolved':
      return change(journal, fact.ref, fact.intervention.at, (entry) => {
        Object.assign(entry, { outcome: 'resolved', at: fact.intervention.at, result: fact.result });
        sign(entry, fact.intervention);
        if (fact.endsHold) journal.control = fact.intervention;
      });
    case 'blocked':
      journal.blocked = { since: fact.at, lastError: fact.lastError };
      return;
    case 'controlled': {
      const outstanding = Object.values(journal.entries).filter(isOutstanding);
      for (const entry of outstanding) {
        sign(entry, fact.intervention);
        if (!entry.open || fact.intervention.action !== 'retry') continue;
        if (entry.outcome !== 'running') entry.tried = false;
        if (entry.open.onlyHeld) delete entry.open;
      }
      journal.control = { ...fact.intervention, unlogged: outstanding.length === 0 };
      return;
    }
    case 'aborted':
      journal.reason ??= fact.reason;
      return;
    case 'committed':
    case 'finished':
      journal[fact.type] = true;
      return;
    case 'recalled':
      Object.assign(journal, merge(fact.journal, journal), { blocked: undefined });
  }
}

/** Changes an entry, made if need be. The first verdict stands. */
function change(journal: Journal, ref: StepRef, at: string, edit: (entry: Entry) => void) {
  const role = ref.action === 'undo' || journal.committed ? 'owed' : undefined;
  const entry = (journal.entries[entryId(ref)] ??= {
    ...refOf(ref),
    outcome: 'unknown',
    at,
    attempts: 0,
    role,
  });
  if (verdictOf(entry)) return;
  if (journal.control?.unlogged) {
    const { unlogged, ...intervention } = journal.control;
    sign(entry, intervention);
    journal.control = intervention;
  }
  edit(entry);
  const verdict = verdictOf(entry);
  if (verdict) delete entry.open;
  if (verdict === 'done' && entry.role === 'pivot') journal.committed = true;
}

function sign(entry: Entry, intervention: Intervention) {
  (entry.interventions ??= []).push(intervention);
}

/** The journal of a run that has stopped: nobody waits for its running steps any more. */
export function abandon(journal: Journal): Journal {
  for (const entry of Object.values(journal.entries))
    if (entry.outcome === 'running') entry.outcome = 'unknown';
  return journal;
}

/** One journal out of two runs of the same saga. */
export function merge(earlier: Journal, later: Journal): Journal {
  if (earlier.finished) return earlier;
  const entries = { ...earlier.entries };
  for (const [id, entry] of Object.entries(later.entries)) {
    const known = entries[id];
    if (verdictOf(known)) continue;
    entries[id] = verdictOf(entry)
      ? entry
      : { ...known, ...entry, open: entry.open ?? known?.open, tried: entry.tried || known?.tried };
  }
  const committed = earlier.committed || later.committed;
  return {
    entries,
    committed,
    finished: later.finished,
    reason: committed ? undefined : (earlier.reason ?? later.reason),
    startedAt: earlier.startedAt ?? later.startedAt,
    sagaStartedAt: earlier.sagaStartedAt ?? later.sagaStartedAt,
    firstArgs: earlier.firstArgs ?? later.firstArgs,
    inDoubt: earlier.inDoubt ?? later.inDoubt,
    express: earlier.express || later.express,
    control: (earlier.control?.at ?? '') > (later.control?.at ?? '') ? earlier.control : later.control,
  };
}

/** One journal out of its pages. */
export const joinPages = (pages: Journal[]): Journal => ({
  ...pages.at(-1)!,
  entries: Object.assign({}, ...pages.map(({ entries }) => entries)),
});

/** Since when the saga has waited for a person. */
export const openSince = ({ entries, blocked }: Journal) =>
  (Object.values(entries).find((entry) => entry.open)?.open ?? blocked)?.since;

export function statusOf({ entries, committed, finished, reason, blocked }: Journal): Status {
  if (blocked || Object.values(entries).some((entry) => entry.open)) return 'needs_attention';
  if (committed) return 'confirmed';
  if (!reason) return 'pending';
  return finished ? 'cancelled' : 'compensating';
}

export function stateOf(journal: Journal): SagaState {
  const entries = Object.values(journal.entries);
  const state = {
    status: statusOf(journal),
    committed: journal.committed,
    finished: journal.finished,
    held: (isHeld(journal) && !journal.finished) || undefined,
    reason: journal.reason,
    open: entries.flatMap(({ open, ...entry }) =>
      open ? { ...refOf(entry), since: open.since, lastError: open.lastError } : [],
    ),
    log: entries.map(({ input, role, doubted, tried, open, ...shown }) => shown),
  };
  return journal.blocked ? withWorkflowOpen(state, journal.blocked) : state;
}

/** The state of a saga whose run cannot move. */
export function withWorkflowOpen(state: SagaState, trouble: { since: string; lastError: string }): SagaState {
  const item = { step: 'workflow', action: state.committed ? 'do' : 'undo', ...trouble } as const;
  return { ...state, status: 'needs_attention', open: [...state.open, item] };
}
