// A child saga and its parent end the same way because only the parent decides. The child does its steps,
// and then waits at a pivot whose answer it reads from the parent's journal. Pure functions of the journal.
import { childIdOf } from './call.js';
import { entriesOf, entryOf, verdictOf, type Journal } from './journal.js';
import { PARENT } from './protocol.js';
import type { StepRef } from './state.js';

/** Whether a child has done its steps and left the direction to its parent, as in a two-phase commit. */
export const isPrepared = (child: Journal) => {
  const entry = entryOf(child, PARENT);
  return entry?.role === 'pivot' && verdictOf(entry) !== 'refused';
};

/** The ids of the children whose step, or whose undo, has begun and has no verdict. */
export const unsettledChildren = (parent: Journal, sagaId: string, action?: 'undo') => [
  ...new Set(
    entriesOf(parent)
      .filter((entry) => entry.child && !verdictOf(entry) && (!action || entry.action === action))
      .map((entry) => childIdOf(sagaId, entry)),
  ),
];

/** What the child behind a parent's step is to do, if the parent has decided. */
export function decisionFor(parent: Journal, of: Omit<StepRef, 'action'>): 'commit' | 'undo' | undefined {
  const verdict = verdictOf(entryOf(parent, { ...of, action: 'do' }));
  if (parent.committed && verdict === 'done') return 'commit';
  // That the parent was aborted is not enough: the child's undos take their place in the parent's order.
  const undo = entryOf(parent, { ...of, action: 'undo' });
  return verdict === 'refused' || undo?.firstAt || verdictOf(undo) || parent.finished ? 'undo' : undefined;
}
