// A saga's state is a fold over facts. The workflow folds them as they happen and the client folds them
// out of event history, both with `apply`, so the two cannot disagree. Nothing else changes a journal.
// Facts are stored in histories, so their fields and values keep their spelling.
import { receiptOfAnswer, type Answers, type Batch } from './batch.js';
import {
  entriesOf,
  entryId,
  entryOf,
  isOutstanding,
  isPending,
  verdictOf,
  type Entry,
  type Journal,
} from './journal.js';
import { merge } from './merge.js';
import type { Ending, Receipt } from './receipt.js';
import {
  describeCause,
  type Cause,
  type Intervention,
  type Reason,
  type StepRef,
  type Wait,
} from './state.js';

export type Fact =
  /** A round of attempts began, or a wait. `activityId` names an activity whose arguments hold no call. */
  | {
      type: 'started';
      ref: StepRef;
      at: string;
      input?: unknown;
      pivot?: true;
      child?: true;
      wait?: Wait;
      activityId?: string;
    }
  /** What the server says of a round that is under way. History learns it only when the round ends. */
  | { type: 'attempted'; ref: StepRef; attempts: number; last?: Partial<Ending> }
  /** Its activity will be completed from outside. */
  | { type: 'handedOff'; ref: StepRef; at: string }
  /** Its tries have had no answer for some seconds. */
  | { type: 'failing'; ref: StepRef }
  | { type: 'inWindow' }
  | { type: 'delivered'; ref: StepRef; result?: unknown }
  | { type: 'ended'; receipt: Receipt }
  /** The same two for the calls of a batch. */
  | { type: 'sent'; batch: Batch; at: string }
  | { type: 'answered'; answers: Answers }
  | { type: 'rolledOver' }
  | { type: 'continued' }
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

export function apply(journal: Journal, fact: Fact): void {
  if (journal.finished) return;
  switch (fact.type) {
    case 'started':
      return change(journal, fact.ref, fact.at, (entry) => start(entry, fact));
    case 'attempted': {
      const entry = entryOf(journal, fact.ref);
      if (entry?.outcome !== 'running') return;
      if (!isPending(entry)) entry.attempts += fact.attempts;
      else if (fact.last?.pending) entry.wait = { ...entry.wait!, detail: fact.last.pending };
      return noteError(entry, fact.last ? fact.last.error : entry.error);
    }
    case 'handedOff': {
      const entry = entryOf(journal, fact.ref);
      if (entry?.outcome === 'running')
        entry.wait ??= { kind: 'completion', since: fact.at, detail: 'its activity to be completed' };
      return;
    }
    case 'failing': {
      const entry = entryOf(journal, fact.ref);
      if (entry && !verdictOf(entry) && !isPending(entry)) entry.failing = true;
      return;
    }
    case 'delivered':
      if (!verdictOf(entryOf(journal, fact.ref)))
        (journal.delivered ??= {})[entryId(fact.ref)] ??= { result: fact.result };
      return;
    case 'ended':
      if (fact.receipt.deferredFor) return defer(journal, fact.receipt);
      return change(journal, fact.receipt, fact.receipt.at, (entry) => end(entry, fact.receipt));
    case 'sent': {
      const { step, action, wave, items } = fact.batch;
      for (const { item, input } of items)
        change(journal, { step, item, action }, fact.at, (entry) => {
          start(entry, { at: fact.at, input: action === 'do' ? input : undefined });
          entry.inBatch = true;
          entry.wave = wave;
        });
      return;
    }
    case 'answered':
      for (const answer of fact.answers.answers) {
        const receipt = receiptOfAnswer(fact.answers, answer);
        // An answer may come both in a signal and in the result, or after its batch has timed out.
        if (entryOf(journal, receipt)?.inBatch) apply(journal, { type: 'ended', receipt });
      }
      return;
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
      delete journal.outage;
      return;
    case 'committed':
    case 'finished':
    case 'inWindow':
    case 'rolledOver':
      journal[fact.type] = true;
      return;
    case 'continued':
      journal.continuedAt = entriesOf(journal).length;
      return;
    case 'abandoned':
      for (const entry of entriesOf(journal)) if (entry.outcome === 'running') entry.outcome = 'unknown';
      journal.blocked = undefined;
      delete journal.outage;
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

/** The entries that a fact is about. Undefined if it may change any, or more than entries. */
export function refsOf(fact: Fact): StepRef[] | undefined {
  if ('ref' in fact) return [fact.ref];
  if (fact.type === 'ended') return [fact.receipt];
  if (fact.type !== 'sent' && fact.type !== 'answered') return undefined;
  const [{ step, action }, items] =
    fact.type === 'sent' ? [fact.batch, fact.batch.items] : [fact.answers, fact.answers.answers];
  return items.map(({ item }) => ({ step, item, action }));
}

/** Changes an entry, made if need be. The first verdict stands. */
function change(journal: Journal, ref: StepRef, at: string, edit: (entry: Entry) => void) {
  const role = ref.action === 'undo' || journal.committed ? 'owed' : undefined;
  const id = entryId(ref);
  if (journal.outage?.deferred === id) delete journal.outage;
  const entry = (journal.entries[id] ??= {
    step: ref.step,
    item: ref.item,
    action: ref.action,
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
  if (verdict) {
    if (entry.open) delete entry.open;
    if (entry.failing) delete entry.failing;
    delete journal.delivered?.[id];
  }
  if (verdict === 'done' && entry.role === 'pivot') journal.committed = true;
}

/** Only a step's very first try is ever deferred, so the step has not begun and there is nothing to undo. */
function defer(journal: Journal, receipt: Receipt) {
  delete journal.entries[entryId(receipt)];
  if (!journal.reason)
    journal.outage ??= { step: receipt.deferredFor!, since: receipt.at, deferred: entryId(receipt) };
}

type Start = Omit<Extract<Fact, { type: 'started' }>, 'type' | 'ref'>;

function start(entry: Entry, { at, input, pivot, child, wait }: Start) {
  if (entry.inBatch) entry.inBatch = undefined;
  entry.firstAt ??= at;
  if (child) entry.child = child;
  if (pivot) entry.role ??= 'pivot';
  entry.input = input;
  if (isPending(entry)) return void entry.polls!.rounds++;
  entry.outcome = 'running';
  entry.at = at;
  entry.wait = wait;
  entry.tried = true;
}

function end(entry: Entry, { outcome, at, attempts, result, error, pending, halt }: Receipt) {
  if (entry.inBatch) entry.inBatch = undefined;
  // To ask after a pending step uses up no tries, even if the asking fails.
  entry.tried = !!halt || !(pending || isPending(entry));
  // What a pending step has said may be all that its undo has to go by.
  entry.result = outcome === 'unknown' ? (result ?? entry.result) : result;
  entry.outcome = outcome;
  entry.at = at;
  entry.attempts += attempts;
  entry.wait = undefined;
  if (halt === 'person') entry.doubted = true;
  noteError(entry, error);
  if (!pending) return;
  delete entry.failing;
  // The service has accepted it at last, so no person is needed for now.
  if (!entry.polls) delete entry.open;
  entry.polls ??= { since: at, rounds: 0 };
  entry.outcome = 'running';
  entry.wait = { kind: 'pending', since: entry.polls.since, detail: pending };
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
