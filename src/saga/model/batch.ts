// Calls of one step that travel in one activity. Only a call's first try does; it is retried on its own.
import type { SentCall, Undo } from './call.js';
import type { Ending, Receipt } from './receipt.js';
import type { StepRef } from './state.js';

/** What one call adds to those of its batch. `input` and `result` are packed. */
export interface BatchItem extends Partial<Pick<Undo, 'item' | 'input' | 'result' | 'outcome'>> {
  key: string;
  /** The activity's own arguments, each packed, if it has any. */
  args?: unknown[];
}

/** The only argument of a batch's activity. */
export interface Batch extends Omit<SentCall, 'key' | 'item' | 'input'> {
  /** Batches of one wave were called together, and so are undone together. */
  wave?: number;
  items: BatchItem[];
}

export interface Answer extends Ending {
  item?: string;
}

/** The result of a batch's activity. While a slow call keeps it running, the others come ahead in a signal. */
export interface Answers extends Omit<StepRef, 'item'> {
  at: string;
  answers: Answer[];
}

/** The batch behind an activity's arguments, if it is one. */
export function batchIn(args: unknown[]): Batch | undefined {
  const first = args[0] as Partial<Batch> | undefined;
  const isBatch =
    args.length === 1 && first?.sagaId && first.step && first.action && Array.isArray(first.items);
  return isBatch ? (first as Batch) : undefined;
}

export function asAnswers(value: unknown): Answers | undefined {
  const { step, action, at, answers } = (value ?? {}) as Partial<Answers>;
  const areAnswers =
    step && action && at && Array.isArray(answers) && answers.every((answer) => answer?.outcome);
  return areAnswers ? (value as Answers) : undefined;
}

export const receiptOfAnswer = ({ step, action, at }: Answers, answer: Answer): Receipt => ({
  step,
  action,
  at,
  attempts: 1,
  ...answer,
});
