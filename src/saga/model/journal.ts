// A saga's state is a fold over facts. The workflow folds them as they happen and the client folds them
// out of event history, both with `apply`, so the two cannot disagree. Nothing else changes a journal.
// Journals and facts are stored in histories, so their fields and values keep their spelling.
import type { Receipt } from './call.js';
import type { StartMemo } from './protocol.js';
import {
  describeCause,
  refOf,
  type Cause,
  type Intervention,
  type LogEntry,
  type Reason,
  type StepRef,
} from './state.js';

/** What is known of one step, or of its compensation. */
export interface Entry extends LogEntry {
  input?: unknown;
  /** A `pivot` decides the direction. `owed` must succeed: a compensation, or a step after the commit. */
  role?: 'pivot' | 'owed';
  /** An attempt threw `NeedsPerson`. */
  doubted?: true;
  /** It has been attempted since an operator last asked for a retry. */
  tried?: boolean;
  /** While it runs, it calls nobody and waits for this. */
  waitsFor?: string;
  /** It has been escalated to a person. `onlyHeld`: for no other reason than a hold. */
  open?: { since: string; lastError: string; onlyHeld?: boolean };
}

export interface Journal {
  entries: Record<string, Entry>;
  committed: boolean;
  finished: boolean;
  /** Why the saga was aborted. */
  reason?: Reason;
  /** When Temporal started the saga's first run. The deadline counts from it. */
  startedAt?: string;
  /** See `Call`. */
  sagaStartedAt?: string;
  /** The first run's arguments, packed. Set only if a later run was given others. */
  firstArgs?: unknown[];
  /** The run cannot read what earlier runs did, and so cannot move. */
  blocked?: { since: string; lastError: string };
  /** Some run was in express mode, so steps may have run that no history shows. */
  express?: boolean;
  /** Those steps, once a run has worked them out. */
  inDoubt?: string[];
  /** The latest retry or hold, or the resolve that ended a hold. `unlogged` until an entry shows it. */
  control?: Intervention & { unlogged?: boolean };
}

export type Fact =
  /** A round of attempts began, or a wait. */
  | { type: 'started'; ref: StepRef; at: string; input?: unknown; pivot?: true; waitsFor?: string }
  /** What the server says of a round that is under way. History learns it only when the round ends. */
  | { type: 'attempted'; ref: StepRef; attempts: number; error?: Cause }
  | { type: 'ended'; receipt: Receipt }
  /** The entry was escalated to a person. */
  | { type: 'stuck'; ref: StepRef; at: string; lastError: string; onlyHeld?: boolean }
  /** An operator asked for a retry or a hold. */
  | { type: 'controlled'; intervention: Intervention }
  | { type: 'resolved'; ref: StepRef; intervention: Intervention; result?: unknown; endsHold?: boolean }
  | { type: 'aborted'; reason: Reason }
  | { type: 'committed' }
  | { type: 'finished' }
  /** The run closed, so nobody waits for its running steps any more. */
  | { type: 'abandoned' }
  /** The run read what the id's other runs did, or could not. */
  | { type: 'recalled'; journal: Journal }
  | { type: 'blocked'; at: string; lastError: string }
  | { type: 'inDoubt'; steps: string[] };

/** A run's journal before its first fact. */
export const newJournal = (start?: StartMemo, startedAt?: string): Journal => ({
  entries: {},
  committed: false,
  finished: false,
  startedAt,
  sagaStartedAt: start?.sagaStartedAt,
  express: start?.policy?.mode === 'express',
});

export const entryId = ({ action, step, item }: StepRef) => JSON.stringify([action, step, item]);

export const entryOf = (journal: Journal, ref: StepRef) => journal.entries[entryId(ref)];

export const entriesOf = (journal: Journal) => Object.values(journal.entries);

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

/** Whether the saga cannot end until this entry has a verdict. */
export const isOutstanding = (entry: Entry) =>
  isUndecided(entry) || (entry.role === 'owed' && !verdictOf(entry));

export const isHeld = (journal: Journal) => journal.control?.action === 'hold';

export function apply(journal: Journal, fact: Fact): void {
  if (journal.finished) return;
  switch (fact.type) {
    case 'started':
      return change(journal, fact.ref, fact.at, (entry) => {
        const { at, input, waitsFor } = fact;
        Object.assign(entry, { outcome: 'running', at, input, waitsFor, tried: true });
        if (fact.pivot) entry.role ??= 'pivot';
      });
    case 'attempted': {
      const entry = entryOf(journal, fact.ref);
      if (entry?.outcome !== 'running') return;
      entry.attempts += fact.attempts;
      return noteError(entry, fact.error ?? entry.error);
    }
    case 'ended':
      return change(journal, fact.receipt, fact.receipt.at, (entry) => {
        const { outcome, at, attempts, result, error, halt } = fact.receipt;
        Object.assign(entry, { outcome, at, result, attempts: entry.attempts + attempts, tried: true });
        if (halt === 'person') entry.doubted = true;
        noteError(entry, error);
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
    case 'controlled':
      return control(journal, fact.intervention);
    case 'aborted':
      journal.reason ??= fact.reason;
      return;
    case 'committed':
    case 'finished':
      journal[fact.type] = true;
      return;
    case 'abandoned':
      for (const entry of entriesOf(journal)) if (entry.outcome === 'running') entry.outcome = 'unknown';
      journal.blocked = undefined;
      return;
    case 'recalled':
      Object.assign(journal, merge(fact.journal, journal), { blocked: undefined });
      return;
    case 'blocked':
      journal.blocked = { since: fact.at, lastError: fact.lastError };
      return;
    case 'inDoubt':
      journal.inDoubt = fact.steps;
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

function control(journal: Journal, intervention: Intervention) {
  const outstanding = entriesOf(journal).filter(isOutstanding);
  for (const entry of outstanding) {
    sign(entry, intervention);
    // A retry grants new attempts only to what the operator saw waiting for a person.
    if (!entry.open || intervention.action !== 'retry') continue;
    if (entry.outcome !== 'running') entry.tried = false;
    if (entry.open.onlyHeld) delete entry.open;
  }
  journal.control = { ...intervention, unlogged: outstanding.length === 0 };
}

function noteError(entry: Entry, error?: Cause) {
  entry.error = error;
  if (entry.open && error) entry.open.lastError = describeCause(error);
}

function sign(entry: Entry, intervention: Intervention) {
  (entry.interventions ??= []).push(intervention);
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
    express: earlier.express || later.express,
    inDoubt: earlier.inDoubt ?? later.inDoubt,
    control: (earlier.control?.at ?? '') > (later.control?.at ?? '') ? earlier.control : later.control,
  };
}

/** One journal out of its pages. */
export const joinPages = (pages: Journal[]): Journal => ({
  ...pages.at(-1)!,
  entries: Object.assign({}, ...pages.map(({ entries }) => entries)),
});
