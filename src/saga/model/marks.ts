// A saga that only waits says so in brackets at the start of its `SagaReason`, where no real reason has any.
// A further search attribute would have to be registered by hand on Temporal Cloud.
import { entriesOf, waitOf, type Journal } from './journal.js';
import type { StepRef } from './state.js';

/** How every mark begins. */
export const MARK = '(';

/** It has something in `waiting`. This mark comes first. */
export const WAITING = '(waiting)';

const MAX_STEP_CHARS = 60;

export function marksOf(journal: Journal): string[] {
  const { outage, inWindow, committed, reason } = journal;
  const entries = entriesOf(journal);
  const failing = entries.find((entry) => entry.failing && (!reason || entry.action === 'undo'));
  const named = ({ step }: { step: string }) => step.replace(/[()]/g, '_').slice(0, MAX_STEP_CHARS);
  return [
    (outage || entries.some(waitOf)) && WAITING,
    outage ? `(outage do ${named(outage)})` : failing && `(failing ${failing.action} ${named(failing)})`,
    inWindow && !committed && !reason && '(cancel window)',
  ].filter((mark) => typeof mark === 'string');
}

/** Takes a `SagaReason` apart. */
export function readMarks(text = '') {
  const [, kind, action, step] = /\((failing|outage) (do|undo) ([^)]*)\)/.exec(text) ?? [];
  return {
    reason: text.replace(/\([^)]*\)/g, '').trim() || undefined,
    waiting: text.startsWith(WAITING),
    heldBack: kind === 'outage' || undefined,
    failing: step === undefined ? undefined : { step, action: action as StepRef['action'] },
  };
}
