// What is known of a saga. Journals are stored in histories, so their fields and values keep their spelling.
import type { StartMemo } from './protocol.js';
import type { Intervention, LogEntry, Reason, StepRef, Wait } from './state.js';

/** What is known of one step, or of its compensation. */
export interface Entry extends LogEntry {
  input?: unknown;
  /** A `pivot` decides the direction. `owed` must succeed: a compensation, or a step after the commit. */
  role?: 'pivot' | 'owed';
  /** The step is a child saga. */
  child?: true;
  /** An attempt threw `NeedsPerson`. */
  doubted?: true;
  /** It has been attempted since an operator last asked for a retry. */
  tried?: boolean;
  /** When its first attempt was scheduled. */
  firstAt?: string;
  /** What it waits for, as long as it is running. */
  wait?: Wait;
  /** When it first answered `Pending`, and how many rounds have asked after it since. */
  polls?: { since: string; rounds: number };
  /** Its first try is running in a batch. */
  inBatch?: true;
  /** See `Batch`. */
  wave?: number;
  /** It has had no answer for some seconds, and only waits for its next try. */
  failing?: true;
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
  /** The run cannot move: it cannot read what earlier runs did, or its history is full. */
  blocked?: { since: string; lastError: string };
  /** The saga waits before its first effect, the entry `deferred`, because `step` gives other sagas no answer. */
  outage?: { step: string; since: string; deferred: string };
  /** Its steps are done, and it waits for its cancel window to end. Only the run itself knows this. */
  inWindow?: boolean;
  /** A run grew too long and passed the saga on, so the flow has been run more than once. */
  rolledOver?: boolean;
  /** How many entries it had when the flow itself last continued as new. No later run need repeat those calls. */
  continuedAt?: number;
  /** Some run was in express mode, so steps may have run that no history shows. */
  express?: boolean;
  /** Those steps, once a run has worked them out. */
  inDoubt?: string[];
  /** What was delivered to steps that have no verdict yet, by their entry ids. */
  delivered?: Record<string, { result?: unknown }>;
  /** The latest retry or hold, or the resolve that ended a hold. `unlogged` until an entry shows it. */
  control?: Intervention & { unlogged?: boolean };
}

/** A run's journal before its first fact. */
export const newJournal = (start?: StartMemo, startedAt?: string): Journal => ({
  entries: {},
  committed: false,
  finished: false,
  startedAt,
  sagaStartedAt: start?.sagaStartedAt,
  express: start?.policy?.mode === 'express',
});

// In a workflow's sandbox, each use of a global is a slow call into Node.
const { stringify } = JSON;

export const entryId = ({ action, step, item }: StepRef) => stringify([action, step, item]);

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

export const waitOf = (entry: Entry | undefined) => (entry?.outcome === 'running' ? entry.wait : undefined);

/** Whether its last answer was `Pending`. */
export const isPending = (entry: Entry | undefined) => waitOf(entry)?.kind === 'pending';

export const isHeld = (journal: Journal) => journal.control?.action === 'hold';
