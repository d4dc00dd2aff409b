// The names and messages that client, worker and workflow share. Stored histories contain them.
import { defineSearchAttributeKey } from '@temporalio/common';
import type { Journal } from './journal.js';
import type { Policy } from './policy.js';
import type { Cause, Intervention, OpenItem, Reason, Status, StepRef } from './state.js';

export const attributes = {
  status: defineSearchAttributeKey('SagaStatus', 'KEYWORD'),
  reason: defineSearchAttributeKey('SagaReason', 'KEYWORD'),
  openSince: defineSearchAttributeKey('SagaOpenSince', 'DATETIME'),
  // These two are `yes` on few runs, and absent on the rest. A SQL store serves a query quickly only
  // through one such equality, so they keep lists from scanning every saga.
  unfinished: defineSearchAttributeKey('SagaUnfinished', 'KEYWORD'),
  takesOver: defineSearchAttributeKey('SagaTakesOver', 'KEYWORD'),
};

export const memoFields = { start: 'sagaStart', decision: 'sagaDecision' };

/** What the client tells a run at its start. Without it, a run looks for earlier runs of its id. */
export interface StartMemo {
  policy?: Partial<Policy>;
  /** The steps declared at the start, in express mode. */
  steps?: string[];
  /** Set on a run that finishes a stopped one. */
  resumes?: { runId: string; reason: Reason; intervention?: Intervention };
}

/** The failure type of an activity that a reset cut off. The server uses it for one that was running. */
export const CUT_OFF_BY_RESET = 'ResetWorkflow';

export const updates = { cancel: 'cancel', retry: 'retry', hold: 'hold', resolve: 'resolve' };

/** The failure types with which an update is turned down. */
export const rejections = { invalid: 'InvalidRequest', conflict: 'WrongState' };

export type CancelAnswer = 'undoing' | 'committed';

export interface Signature {
  by?: string;
  note?: string;
}

export interface Control extends Signature {
  /** The errors of the rounds under way. Only the server knows them, and forgets them when a round is cut short. */
  errors?: (StepRef & { error?: Cause })[];
}

export interface Resolution extends Required<Signature> {
  step: string;
  item?: string;
  /** Needed for a step whose outcome decides the direction. */
  outcome?: 'done' | 'refused';
  /** What the flow gets as the step's result. */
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

/** The activities that `sagaPlugin` adds to a worker. */
export interface LibraryActivities {
  sagaRecall(): Promise<{ runId: string; journal: Journal; outcomeEvents: boolean }>;
  sagaRemember<T>(value: T): Promise<T>;
  sagaDeliver(event: SagaEvent, eventId: string): Promise<void>;
  sagaAlertStopped(): Promise<void>;
}
