// How a saga with thousands of items is cut down to what a person can read. The console imports this too.
import type { EntryDetails, SagaDetails } from '../history/details.js';
import {
  succeeded,
  type LogEntry,
  type OpenItem,
  type SagaState,
  type StepRef,
  type WaitingItem,
} from '../model/state.js';

/** A step or an undo with more items than this is folded. */
const FOLD_OVER = 20;
/** Of a fold's notable items, this many of each kind are shown. */
export const MAX_ALIKE = 10;
export const FOLD_PAGE = 50;

export interface Joined extends LogEntry {
  key: string;
  open?: OpenItem;
  wait?: WaitingItem;
}

/** A log entry with all else that is known of it. */
export interface Entry extends Joined, EntryDetails {
  /** Its undo has succeeded. */
  isUndone: boolean;
  /** Set in a fold: how many items it stands for, itself and those like it that were left out. */
  standsFor?: number;
}

const keyOf = ({ action, step, item }: StepRef) => JSON.stringify([action, step, item]);
export const foldOf = ({ action, step }: StepRef) => `${action} ${step}`;

export const isNotable = ({ open, wait, error, outcome }: Joined) =>
  !!(open ?? wait) || (outcome === 'running' ? !!error : outcome !== 'done');

export const countOf = (entries: Pick<Entry, 'standsFor'>[]) =>
  entries.reduce((sum, { standsFor = 1 }) => sum + standsFor, 0);

export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key) {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(item);
  }
  return groups;
}

/** The entries of each step or undo that has too many to show. */
export const foldsIn = <Item extends StepRef>(entries: Item[]) =>
  new Map([...groupBy(entries, foldOf)].filter(([, items]) => items.length > FOLD_OVER));

/** The log, with what is open or waiting on its entries. */
export function joined({ log, open, waiting }: Pick<SagaState, 'log' | 'open' | 'waiting'>): Joined[] {
  const byKey = <Item extends StepRef>(items: Item[]) => new Map(items.map((item) => [keyOf(item), item]));
  const [opens, waits] = [byKey(open), byKey(waiting)];
  return log.map((entry) => {
    const key = keyOf(entry);
    return { key, open: opens.get(key), wait: waits.get(key), ...entry };
  });
}

export function entriesIn({ state, entries }: Pick<SagaDetails, 'state' | 'entries'>): Entry[] {
  const log = joined(state);
  const done = new Set(log.filter(succeeded).map(({ key }) => key));
  return log.map((entry, index) => {
    const isUndone = entry.action === 'do' && done.has(keyOf({ ...entry, action: 'undo' }));
    return Object.assign(entry, entries[index]!, { isUndone });
  });
}

/** All that the console tells entries apart by. */
const kindOf = (entry: Entry) =>
  [
    ...[entry.outcome, succeeded(entry), entry.wait?.kind, !!entry.open, !!entry.error, !!entry.nextTryAt],
    ...[entry.mustSettle, entry.needsOutcome, entry.isHalted, entry.onlyHeld, entry.isUndone],
  ].join();

/**
 * Leaves a few entries of each kind in a fold, and those whose keys are to be `kept`. So whatever holds for some
 * or all of the entries holds for these too, and `countOf` gives the true number.
 */
export function folded(entries: Entry[], kept: string[] = []): Entry[] {
  const folds = foldsIn(entries);
  const kinds = new Map<string, Entry[]>();
  const controls = new Set<string>();
  return entries.flatMap((entry) => {
    if (!folds.has(foldOf(entry))) return entry;
    const kind = `${foldOf(entry)} ${kindOf(entry)}`;
    const alike = kinds.get(kind) ?? [];
    // A retry or a hold is recorded only on the entries that it touched.
    const known = controls.size;
    for (const { action, at } of entry.interventions ?? []) if (action !== 'resolve') controls.add(at);
    const isFull = alike.length >= (isNotable(entry) ? MAX_ALIKE : 1);
    if (isFull && controls.size === known && !kept.includes(entry.key)) {
      alike.at(-1)!.standsFor!++;
      return [];
    }
    const shown = { ...entry, standsFor: 1 };
    kinds.set(kind, [...alike, shown]);
    return shown;
  });
}

/** One page of a fold, with its notable items first. */
export function pageOfFold(entries: Entry[], fold: string, from: number) {
  const items = groupBy(
    entries.filter((entry) => foldOf(entry) === fold),
    isNotable,
  );
  return [items.get(true) ?? [], items.get(false) ?? []].flat().slice(from, from + FOLD_PAGE);
}
