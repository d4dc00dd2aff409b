import type { SagaInfo } from '../http/schemas.js';
import type { Cause, Status, StepRef } from '../model/state.js';

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const listed = (items: string[]) => new Intl.ListFormat('en').format(items);

export const counted = (count: number, { noun, nouns }: SagaInfo) =>
  `${count.toLocaleString('en')} ${count === 1 ? noun : nouns}`;

export const statusWords: Record<Status | 'waiting', string> = {
  needs_attention: 'Needs attention',
  pending: 'In progress',
  waiting: 'Waiting',
  compensating: 'Being undone',
  confirmed: 'Confirmed',
  cancelled: 'Cancelled',
};

/** A step or an undo in the clerks' words: "refund", not "undo charge". */
export function labelOf({ steps }: SagaInfo, { step, item, action }: StepRef) {
  if (step === '(parent)') return 'commit';
  const declared = steps.find((declared) => declared.step === step);
  const label = action === 'do' ? (declared?.label ?? step) : (declared?.undoLabel ?? `undo ${step}`);
  return item === undefined ? label : `${label} (${item})`;
}

/** The label as the name of something in a sentence. */
export const nameOf = (kind: SagaInfo, ref: StepRef) => `“${capitalized(labelOf(kind, ref))}”`;

const meanings: Record<string, string> = {
  no_answer: 'no answer',
  timeout: 'no answer in time',
  outcome_unknown: 'no clear answer',
  key_conflict: 'its key belongs to another request',
  key_expired: 'the provider may have forgotten its key',
  not_found: 'nothing was found to undo',
  still_pending: 'pending for too long',
  stopped: 'terminated, timed out or failed',
  stalled: 'its code keeps failing',
};

export const codeInWords = (code: string) =>
  meanings[code] ?? code.replace(/^http_(\d+)$/, 'error $1 from the service').replaceAll('_', ' ');

/** A provider's own code is kept, since that is what its support will ask for. */
export const causeInWords = ({ code, detail }: Cause) => (detail ? `${detail} (${code})` : codeInWords(code));

export function lastErrorInWords(lastError: string) {
  const [code = '', ...detail] = lastError.split(': ');
  return causeInWords({ code, detail: detail.join(': ') });
}

const units = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
  ['second', 1000],
] as const;

/** "5 minutes ago", or "in 59 minutes". */
export function fromNow(time: string) {
  const ms = Date.parse(time) - Date.now();
  const [unit, size] = units.find(([, size]) => Math.abs(ms) >= size * 1.5) ?? units[3];
  return new Intl.RelativeTimeFormat('en', { numeric: 'auto' }).format(Math.round(ms / size), unit);
}

export const clockTime = (time: string) =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** The library writes times into its texts as ISO 8601. */
export const withLocalTimes = (text: string) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, clockTime);
