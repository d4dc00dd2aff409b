import type { StepRef } from './state.js';

/** The last argument of every step's activity. */
export interface Call extends StepRef {
  /** The idempotency key: the same on every try, in every run, and for the step's undo. */
  key: string;
  /** The workflow id. */
  sagaId: string;
  /**
   * When the saga began. It tells this saga from an earlier one of the same id, whose history has expired
   * and whose keys are the same. Absent for a saga that version 0.1 started.
   */
  sagaStartedAt?: string;
  /** How long this try may take. */
  timeoutMs?: number;
  /** Set on the step whose answer decides the saga's direction. */
  pivot?: true;
  /** The run that scheduled this call. Never make it part of a key. */
  scheduledBy?: string;
  /** Set once an earlier call has thrown `Pending`, with that call's `result`. */
  pending?: { since: string; result?: unknown };
}

/** Goes with a saga's first effect, so that the worker can hold it back while one of these steps is down. */
export interface Needs {
  needs?: string[];
  /** The steps of which the flow has not said whether it needs them. */
  mayNeed?: string[];
}

/** A call as it is stored in history, with what only the worker's plugin reads. */
export interface SentCall extends Call, Needs {
  /** The run knows already that this call is failing. */
  isFailing?: true;
  refusedBy?: string[];
  poll?: Poll;
  /** No try may start after this time, in milliseconds since the epoch. */
  notAfter?: number;
  /** The step is a child saga. */
  child?: true;
  /** The arguments before this one are the activity's own, and `input` is what they were made from. */
  positional?: true;
  input?: unknown;
}

/** What ends a round that asks after a pending step: any news, or only its final answer. */
export type Poll = 'untilNews' | 'untilAnswer';

/** The only argument of an undo. An undo that cannot work with what it gets throws `NeedsPerson`. */
export interface Undo<Input = unknown, Result = unknown> extends Call {
  /** `unknown`: the step may or may not have taken effect, and its request may still be on its way. */
  outcome: 'done' | 'unknown';
  /** Absent only in express mode, for a step that a lost run may have reached. */
  input?: Input;
  result?: Result;
}

/** Encoded, so that a key fits in an HTTP header and no two steps share one. */
export function keyOf(sagaId: string, step: string, item?: string): string {
  return (item === undefined ? [sagaId, step] : [sagaId, step, item]).map(encodeURIComponent).join(':');
}

/** As `keyOf`, but it encodes only what it must, since Temporal's ids are short and children may nest. */
export function childIdOf(sagaId: string, { step, item }: { step: string; item?: string }): string {
  const parts = item === undefined ? [sagaId, step] : [sagaId, step, item];
  return parts.map((part) => part.replace(/[%:]/g, encodeURIComponent)).join(':');
}

/** The parts of a key or a child's id. Undefined for any other text. */
export function partsOf(key: string): { sagaId: string; step: string; item?: string } | undefined {
  try {
    const [sagaId, step, item, ...rest] = key.split(':').map(decodeURIComponent);
    return sagaId && step && rest.length === 0 ? { sagaId, step, item } : undefined;
  } catch {
    return undefined;
  }
}

/** The call behind an activity's arguments, if the activity is a saga step. */
export function callIn(args: unknown[]): SentCall | undefined {
  const last = args.at(-1) as Partial<Call> | undefined;
  return last?.key && last.sagaId && last.step && last.action ? (last as Call) : undefined;
}

const UNDO_SUFFIX = '/undo';

/** An activity with its own arguments on another task queue gets no call, so its id carries the key. */
export const activityIdOf = ({ key, action }: Call) => (action === 'do' ? key : key + UNDO_SUFFIX);

/** The call behind an id that `activityIdOf` made in this workflow. */
export function callBehind(activityId: string, workflowId?: string): Call | undefined {
  const action = activityId.endsWith(UNDO_SUFFIX) ? 'undo' : 'do';
  const key = action === 'do' ? activityId : activityId.slice(0, -UNDO_SUFFIX.length);
  const parts = partsOf(key);
  return parts && parts.sagaId === workflowId ? { ...parts, key, action } : undefined;
}
