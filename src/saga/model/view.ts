// How a journal is shown: as a saga's state, and as its run's search attributes.
import type { SearchAttributeUpdatePair } from '@temporalio/common';
import { entriesOf, isHeld, waitOf, type Journal } from './journal.js';
import { marksOf } from './marks.js';
import { attributes, type Attention } from './protocol.js';
import {
  codeIn,
  headline,
  refOf,
  type LogEntry,
  type SagaState,
  type Status,
  type WaitingItem,
} from './state.js';

export function statusOf(journal: Journal): Status {
  if (journal.blocked || entriesOf(journal).some((entry) => entry.open)) return 'needs_attention';
  if (journal.committed) return 'confirmed';
  if (!journal.reason) return 'pending';
  return journal.finished ? 'cancelled' : 'compensating';
}

export function stateOf(journal: Journal): SagaState {
  const entries = entriesOf(journal);
  const state = {
    status: statusOf(journal),
    committed: journal.committed,
    finished: journal.finished,
    held: (isHeld(journal) && !journal.finished) || undefined,
    reason: journal.reason,
    open: entries
      .filter((entry) => entry.open)
      .map((entry) => ({ ...refOf(entry), since: entry.open!.since, lastError: entry.open!.lastError })),
    waiting: [
      ...outageOf(journal),
      ...entries.filter(waitOf).map((entry) => ({ ...refOf(entry), ...entry.wait!, result: entry.result })),
    ],
    log: entries.map(logEntryOf),
  };
  return journal.blocked ? withWorkflowOpen(state, journal.blocked) : state;
}

const logEntryOf = ({
  step,
  item,
  action,
  outcome,
  at,
  attempts,
  result,
  error,
  interventions,
}: LogEntry): LogEntry => ({ step, item, action, outcome, at, attempts, result, error, interventions });

const outageOf = ({ outage }: Journal): WaitingItem[] =>
  outage
    ? [
        {
          step: outage.step,
          since: outage.since,
          action: 'do',
          kind: 'outage',
          detail: 'its provider to answer again',
        },
      ]
    : [];

/** The state of a saga whose run cannot move. */
export function withWorkflowOpen(state: SagaState, trouble: { since: string; lastError: string }): SagaState {
  const item = { step: 'workflow', action: state.committed ? 'do' : 'undo', ...trouble } as const;
  return { ...state, status: 'needs_attention', open: [...state.open, item] };
}

/** Undefined for a saga that needs no attention. What is open only for a hold has no cause. */
export function attentionOf(journal: Journal): Attention | undefined {
  const open = entriesOf(journal).filter((entry) => entry.open);
  if (open.length === 0 && !journal.blocked) return undefined;
  const first = open.find((entry) => !entry.open!.onlyHeld);
  const cause = journal.blocked
    ? ({ step: 'workflow', action: 'undo', code: codeIn(journal.blocked.lastError) } as const)
    : first && { step: first.step, action: first.action, code: codeIn(first.open!.lastError) };
  return { cause, held: isHeld(journal) || undefined };
}

/** The search attributes that follow from a journal. `null` removes one. */
export function attributesOf(journal: Journal, { withMarks = true } = {}): SearchAttributeUpdatePair[] {
  const entries = entriesOf(journal);
  const since = (entries.find((entry) => entry.open)?.open ?? journal.blocked)?.since;
  const reason = [...(withMarks ? marksOf(journal) : []), journal.reason && headline(journal.reason)];
  return [
    { key: attributes.status, value: statusOf(journal) },
    { key: attributes.reason, value: reason.filter(Boolean).join(' ') || null },
    { key: attributes.openSince, value: since ? new Date(since) : null },
    { key: attributes.unfinished, value: journal.finished ? null : 'yes' },
  ];
}
