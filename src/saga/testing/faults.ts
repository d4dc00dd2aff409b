import type { StepRef } from '../model/state.js';
import type { StepKind } from '../workflow/steps.js';

export type FaultKind =
  /** Refused, without reaching the service. */
  | 'refuse'
  /** The first try fails before its effect. */
  | 'fail'
  /** Every try fails before its effect. */
  | 'fail-always'
  /** The first try takes effect, and its reply is lost. */
  | 'lose-reply'
  /** Every try's reply is lost. */
  | 'lose-every-reply'
  /** The first try runs twice, side by side. An event is delivered twice. */
  | 'run-twice'
  /** No try gets through until the step has been undone; then one lands. */
  | 'land-late'
  /** As `land-late`, but the tries run up to their request, and only the first request lands. */
  | 'request-late'
  /** The first try's request is held until the next try has ended. */
  | 'request-overtaken'
  /** An event is delivered before the flow waits for it. */
  | 'arrive-early'
  /** The saga is cancelled during the first try. */
  | 'cancel'
  /** The deadline passes during the step. */
  | 'deadline'
  /** The first try takes effect, and its worker loses all that history does not hold. */
  | 'lose-worker'
  /** The run is terminated after the first try's effect, and an operator retries it. */
  | 'terminate'
  /** The run is reset to its start after the first try's effect. */
  | 'reset';

/** A step or an undo of the saga, or of a child. */
export interface Place extends StepRef {
  /** The steps that lead to the child, as in `network` or `site:2/network`. */
  child?: string;
}

export interface Fault extends Place {
  kind: FaultKind;
  /** Which of a try's calls of `overTheWire` is held, from 1. */
  request?: number;
}

/** What a run showed of a place. `parent` is where a child waits for its parent. */
export interface Sighting extends Place {
  kind?: StepKind | 'parent';
  requests: number;
}

export const placeId = ({ child, action, step, item }: Place) => JSON.stringify([child, action, step, item]);

const onAnyTry: FaultKind[] = ['fail', 'fail-always', 'lose-reply', 'lose-every-reply', 'run-twice'];
const onAnyRun: FaultKind[] = ['cancel', 'lose-worker', 'terminate', 'reset'];

/** Every fault that can strike at a place. */
export function faultsAt({ child, step, item, action, kind, requests }: Sighting): Fault[] {
  const isWait = kind === 'approval' || kind === 'event';
  // The library's own activities refuse only what their relative has.
  const isFamily = kind === 'child' || kind === 'parent';
  const mayBeUndone = action === 'do' && (kind ?? 'undoable') === 'undoable';
  const kinds: (FaultKind | false)[] = [
    !isFamily && 'refuse',
    ...(isWait ? [] : onAnyTry),
    ...(kind === 'event' ? (['run-twice', 'arrive-early'] as const) : []),
    mayBeUndone && 'land-late',
    ...onAnyRun,
    action === 'do' && kind !== 'final' && kind !== 'parent' && 'deadline',
  ];
  const place = { ...(child && { child }), step, ...(item !== undefined && { item }), action };
  const onRequests: FaultKind[] = mayBeUndone ? ['request-late', 'request-overtaken'] : ['request-overtaken'];
  return [
    ...kinds.flatMap((kind) => (kind ? { ...place, kind } : [])),
    ...onRequests.flatMap((kind) =>
      Array.from({ length: requests }, (_, index) => ({ ...place, kind, request: index + 1 })),
    ),
  ];
}
