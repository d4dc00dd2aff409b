// Whether a saga goes forward or is undone, and what is undone. Pure functions of the journal.
import { entriesOf, isUndecided, verdictOf, waitOf, type Entry, type Journal } from './journal.js';

/** Whether the flow is to go no further: the saga was aborted, or another run has finished it. */
export const isFlowOver = ({ reason, finished }: Journal) => reason !== undefined || finished;

export const hasDirection = ({ committed, reason }: Journal) => committed || reason !== undefined;

/** An abort comes too late after the commit, and must wait while a pivot may yet commit the saga. */
export const mayAbort = (journal: Journal) =>
  !hasDirection(journal) && !entriesOf(journal).some((entry) => entry.role === 'pivot' && isUndecided(entry));

/**
 * Whether the next undo may start beside this unsettled one, unless the order is strict. A pending undo may
 * take days. That of a child saga is pending all along, and says whether the child's own undos are moving.
 */
export const givesWay = (undo: Entry | undefined) =>
  undo?.open !== undefined ||
  !!undo?.failing ||
  (!!waitOf(undo) && !(undo!.child && (undo!.result as ChildProgress | undefined)?.childIsUndoing));

export interface ChildProgress {
  childIsUndoing: boolean;
}

/** A step to compensate: its entry, or its name alone if no history shows it. */
export type Compensated = Partial<Entry> & { step: string };

/** All that may have taken effect and can be undone, in the order in which it is undone. */
export const undoPlan = (journal: Journal, hasUndo: (step: string) => boolean): Compensated[] =>
  entriesOf(journal)
    .filter((entry) => entry.action === 'do' && verdictOf(entry) !== 'refused' && hasUndo(entry.step))
    .reverse();

/** A lost run reached the steps in doubt after those that history shows, so they are undone first. */
export const withStepsInDoubt = (plan: Compensated[], inDoubt: string[]): Compensated[] => [
  ...inDoubt.map((step) => ({ step })).reverse(),
  ...plan,
];
