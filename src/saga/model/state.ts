export const statuses = ['pending', 'confirmed', 'compensating', 'cancelled', 'needs_attention'] as const;
export type Status = (typeof statuses)[number];

export const outcomes = ['running', 'done', 'refused', 'unknown', 'resolved'] as const;
export type Outcome = (typeof outcomes)[number];

/** One direction of one step. `item` tells the rounds of a loop apart. */
export interface StepRef {
  step: string;
  item?: string;
  action: 'do' | 'undo';
}

export interface Cause {
  code: string;
  detail: string;
}

/** Why a saga is undone. `step` is absent when no step is to blame, as for a cancel. */
export interface Reason extends Cause {
  step?: string;
  item?: string;
}

/** Something a person did to a step. */
export interface Intervention {
  action: 'retry' | 'hold' | 'resolve';
  at: string;
  by?: string;
  note?: string;
  outcome?: 'done' | 'refused';
}

export interface LogEntry extends StepRef {
  outcome: Outcome;
  at: string;
  /** A lower bound: Temporal does not record the tries of a round that was cut short. */
  attempts: number;
  result?: unknown;
  error?: Cause;
  interventions?: Intervention[];
}

/** What sagas that need attention are grouped by: the first thing that is open, and its error's code. */
export interface Trouble extends Omit<StepRef, 'item'> {
  code: string;
}

/** Something that waits for a person. The step `workflow` stands for a run that stopped or stalled. */
export interface OpenItem extends StepRef {
  since: string;
  lastError: string;
}

/**
 * `pending`: it is asked again. `completion`: its activity is completed from outside, by its task token.
 * `outage`: the step gives other sagas no answer, so this one waits before its first effect.
 */
export const waitKinds = ['approval', 'event', 'pending', 'completion', 'outage'] as const;

export interface Wait {
  kind: (typeof waitKinds)[number];
  since: string;
  detail: string;
}

/** A step or an undo that waits for something from outside. */
export interface WaitingItem extends StepRef, Wait {
  /** What a pending step has said so far. */
  result?: unknown;
}

export interface SagaState {
  status: Status;
  committed: boolean;
  /** Nothing is left to run, not even a step after the commit. */
  finished: boolean;
  /** Present while an operator has stopped all tries, and no call is running. */
  held?: true;
  /** Present from an operator's hold until the calls that were running have ended. */
  holding?: true;
  reason?: Reason;
  open: OpenItem[];
  waiting: WaitingItem[];
  log: LogEntry[];
}

/** Whether a step took effect, or an undo took it back. An operator may have said that it did not. */
export const succeeded = ({ outcome, interventions }: LogEntry) =>
  outcome === 'done' ||
  (outcome === 'resolved' &&
    interventions?.findLast(({ action }) => action === 'resolve')?.outcome !== 'refused');

export const refOf = ({ step, item, action }: StepRef): StepRef => ({ step, item, action });

export const nameOf = ({ step, item }: { step: string; item?: string }) =>
  item === undefined ? step : `${step} (item ${item})`;

export const describeCause = ({ code, detail }: Cause) => (detail ? `${code}: ${detail}` : code);

/** The code in what `describeCause` wrote. */
export const codeIn = (lastError: string) => lastError.split(': ')[0]!;

export const hasEnded = ({ status }: { status: Status }) => status === 'confirmed' || status === 'cancelled';

/** Safe for summaries and search attributes, which are Markdown or not encrypted: no detail, no item. */
export const headline = ({ step, code }: Reason) =>
  (step ? `${step}: ${code}` : code).replace(/[^\w: -]/g, '_').slice(0, 100);

/** Why a retry with `unlessHeld` is turned down. */
export const ON_HOLD = 'It is on hold, and was left so';

/** Why a request with an `ifVersion` is turned down. */
export const HAS_CHANGED =
  'It has changed since you looked, so nothing was done. Look again before you decide';
