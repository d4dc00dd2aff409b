// The names and messages that client, worker and workflow share. Stored histories contain them.
import { defineSearchAttributeKey } from '@temporalio/common';
import type { Call, Needs, Undo } from './call.js';
import type { Journal } from './journal.js';
import type { Policy } from './policy.js';
import type { Cause, Intervention, OpenItem, Reason, Status, StepRef, Trouble } from './state.js';

export const attributes = {
  status: defineSearchAttributeKey('SagaStatus', 'KEYWORD'),
  reason: defineSearchAttributeKey('SagaReason', 'KEYWORD'),
  openSince: defineSearchAttributeKey('SagaOpenSince', 'DATETIME'),
  // These two are `yes` on few runs, and absent on the rest. A SQL store serves a query quickly only
  // through one such equality, so they keep lists from scanning every saga.
  unfinished: defineSearchAttributeKey('SagaUnfinished', 'KEYWORD'),
  takesOver: defineSearchAttributeKey('SagaTakesOver', 'KEYWORD'),
};

export const memoFields = { start: 'sagaStart', decision: 'sagaDecision', attention: 'sagaAttention' };

/** What a list shows of a saga that needs attention. It is in the memo, since a list has no histories. */
export interface Attention {
  cause?: Trouble;
  held?: true;
}

/** The header in which a placeholder run keeps the journal of the stopped run that it stands for. */
export const JOURNAL_HEADER = 'saga-journal';

/**
 * Each run keeps the rules that it started with, or its history would not replay. A run that names no
 * version has version 1. Raise this with any change to what a run does.
 */
export const LIBRARY_VERSION = 2;

/** What the client tells a run at its start. Without it, a run looks for earlier runs of its id. */
export interface StartMemo {
  version?: number;
  /** See `Call`. */
  sagaStartedAt?: string;
  policy?: Partial<Policy>;
  /** The steps declared at the start, in express mode. */
  steps?: string[];
  /** Set on a child saga, whose id is the key of its parent's step. `policy` is what the parent was given. */
  parent?: { policy?: Partial<Policy> };
  /** Set on a run that finishes a stopped one. */
  resumes?: {
    runId: string;
    reason: Reason;
    intervention?: Intervention;
    /** A call of the stopped run may be running until then. */
    busyUntil?: string;
    /** By then its calls that heartbeat have learned that it stopped. */
    quietAt?: string;
    /** When the run stopped. Set only on a placeholder, which keeps it from expiring and does not run. */
    stoppedAt?: string;
  };
}

/** The failure type of an activity that a reset cut off. The server uses it for one that was running. */
export const CUT_OFF_BY_RESET = 'ResetWorkflow';

/** The failure type with which the plugin turns down a try that would start after its `notAfter`. */
export const TOO_LATE = 'TooLateToTry';

/** Temporal takes 51,200 events a run. News for a pending step stops short, so that a resolve fits. */
export const MAX_EVENTS_FOR_REPEATS = 10_000;

export const updates = { cancel: 'cancel', retry: 'retry', hold: 'hold', resolve: 'resolve' };

/** Unlike an update, a signal is safe in history while no worker runs. */
export const signals = {
  deliver: 'sagaDeliver',
  handedOff: 'sagaHandedOff',
  failing: 'sagaFailing',
  answers: 'sagaAnswers',
};

/** The summaries of the library's timers, by which a history tells them from a flow's own. */
export const timers = {
  deadline: 'Deadline',
  window: 'Cancel window',
  retry: 'Wait for the next try',
  timeLimit: 'Time limit of a step',
  giveWay: 'Wait for an undo',
  quiet: "Let the stopped run's calls end",
  nextTask: 'Go on in the next workflow task',
};

/** The query for the kind of each declared step, by its name. */
export const STEPS_QUERY = 'sagaSteps';

/** The pivot at which a child saga waits for its parent's direction. No flow can call it. */
export const PARENT: StepRef = { step: '(parent)', item: undefined, action: 'do' };

/** The failure types with which an update is turned down. */
export const rejections = { invalid: 'InvalidRequest', conflict: 'WrongState' };

export interface Rejection {
  kind: keyof typeof rejections;
  message: string;
}

export type CancelAnswer = 'undoing' | 'committed';

export interface Signature {
  by?: string;
  note?: string;
  /** Turns the request down unless the saga still has this `version`, from `describe`. */
  ifVersion?: string;
}

export interface Retry extends Signature {
  /** Turns the retry down if the saga is on hold, instead of lifting the hold. */
  unlessHeld?: boolean;
}

export interface Control extends Retry {
  /** The errors of the rounds under way. Only the server knows them, and forgets them when a round is cut short. */
  errors?: (StepRef & { error?: Cause })[];
}

export interface Resolution extends Signature {
  by: string;
  note: string;
  step: string;
  item?: string;
  /** Needed for a step whose outcome decides the direction. */
  outcome?: 'done' | 'refused';
  /** Needed with `done` once the saga is being undone: it says that you know the step will be undone too. */
  thenUndo?: boolean;
  /** What the flow gets as the step's result. */
  result?: unknown;
}

export interface Delivery {
  step: string;
  /** For a step in a loop. */
  item?: string | number;
  /** What the flow gets from an event step. A pending step is only asked again. */
  result?: unknown;
}

export interface SagaEvent {
  type: Exclude<Status, 'pending' | 'compensating'>;
  sagaId: string;
  workflowType: string;
  at: string;
  reason?: Reason;
  open: OpenItem[];
}

/** What the runs of an id have done. A large journal comes in pages, each with some of its entries. */
export interface Recalled {
  runId: string;
  journal: Journal;
  outcomeEvents: boolean;
  /** The worker's `LIBRARY_VERSION`, for a run that no client started. */
  version?: number;
  /** The index of the first entry of the next page. */
  next?: number;
}

/** What a run needs to know before it passes its saga on to a new one. */
export interface RunSummary {
  eventCount: number;
  /** The workflow's arguments, each packed. */
  args: unknown[];
  /** The workflow has done something besides its steps, which a new run would do again or not know of. */
  hasOwnWork: boolean;
}

/** What a saga that has been held back waits for. */
export interface Outage extends Needs {
  step: string;
  /** When the saga was held back. */
  since: string;
  downSince?: number;
}

/** The activities that `sagaPlugin` adds to a worker. */
export interface LibraryActivities {
  sagaRecall(from?: number): Promise<Recalled>;
  sagaSummarizeRun(): Promise<RunSummary>;
  sagaRemember<T>(value: T): Promise<T>;
  sagaDeliver(event: SagaEvent, eventId?: string): Promise<void>;
  sagaAlertStopped(): Promise<void>;
  sagaAwaitRecovery(outage: Outage): Promise<void>;
  sagaAwaitChild(input: unknown, call: Call): Promise<unknown>;
  sagaUndoChild(undo: Undo): Promise<object>;
  sagaAwaitParent(value: unknown, call: Call): Promise<void>;
}

/** What to tell a user whose bundle lacks the workflows that send alerts, if it does. */
export const mistakeInExports = (isExported: (workflowType: string) => boolean) =>
  isExported('sagaEvent') && isExported('sagaWatchdog')
    ? undefined
    : `No alert could be sent. Add this beside your workflows: export { sagaEvent, sagaWatchdog } from 'temporal-saga/workflow'`;
