// What an operator's request does, and when it is turned down. Pure functions of the journal.
import { isPrepared } from './family.js';
import { entriesOf, entryOf, isHeld, isUndecided, type Journal } from './journal.js';
import { PARENT, type Rejection, type Resolution, type Signature } from './protocol.js';
import { HAS_CHANGED, type StepRef } from './state.js';
import { versionOf } from './version.js';

const MAX_TEXT = 2000;

export const invalid = (message: string): Rejection => ({ kind: 'invalid', message });
export const conflict = (message: string): Rejection => ({ kind: 'conflict', message });

/** One alert brings a person to the saga, and whoever holds it is there already. */
export const needsAlert = (journal: Journal) =>
  !isHeld(journal) && !entriesOf(journal).some((entry) => entry.open);

/**
 * Whether to resolve `ref` ends the hold. Left standing, a hold would park the later steps with no alert.
 * It outlasts the resolve of a compensation, since the operator may be settling the next one by hand too.
 */
export const resolveEndsHold = (journal: Journal, ref: StepRef) =>
  isHeld(journal) &&
  ref.action === 'do' &&
  entriesOf(journal).every((entry) => !entry.open || entry === entryOf(journal, ref));

export const rejectOutdated = (journal: Journal, { ifVersion }: Signature = {}, isStopped = false) =>
  ifVersion !== undefined && ifVersion !== versionOf(journal, isStopped) ? conflict(HAS_CHANGED) : undefined;

export const rejectCancel = (journal: Journal) =>
  isPrepared(journal) && !journal.committed
    ? conflict('It has done its steps and waits for its parent saga. Cancel the parent')
    : undefined;

export function rejectSignature(signature: Signature, { required }: { required: boolean }) {
  for (const field of ['by', 'note'] as const) {
    const text = signature[field];
    if (text === undefined && !required) continue;
    if (typeof text !== 'string' || !text.trim() || text.length > MAX_TEXT)
      return invalid(`${field} must be text of 1 to ${MAX_TEXT} characters`);
  }
}

/**
 * Why a resolution's `outcome` does not fit `ref`. `isWait`: it is an approval or an event. `abortCode` is
 * why the saga will be undone, if it will.
 */
export function rejectOutcome(
  journal: Journal,
  ref: StepRef,
  { step, item, outcome, thenUndo }: Resolution,
  { isWait, abortCode }: { isWait: boolean; abortCode?: string },
): Rejection | undefined {
  const entry = entryOf(journal, ref);
  if (step === PARENT.step && (!entry?.open || entry.open.onlyHeld))
    return conflict('Its parent saga decides whether it commits. Act on the parent');
  if (isWait || isUndecided(entry)) {
    if (outcome !== 'done' && outcome !== 'refused')
      return invalid(`outcome must be done or refused for the step ${step}`);
    if (outcome === 'refused' || thenUndo || entry?.role === 'pivot' || !abortCode) return undefined;
    return conflict(
      `It is too late to go on (${abortCode}). If ${step} counts as done, it will be undone ` +
        'with all earlier steps. To accept that, resolve it again with thenUndo',
    );
  }
  // The same request again must not settle the compensation that the first one brought on.
  if (outcome && entryOf(journal, { step, item, action: 'do' })?.outcome === 'resolved')
    return conflict(`The outcome of ${step} was decided already. To resolve its undo, leave outcome out`);
  if (outcome !== undefined && outcome !== 'done')
    return invalid(`outcome must be done, or left out, for the step ${step}`);
}
