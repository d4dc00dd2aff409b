import Table from 'cli-table3';
import { sentenceCase } from 'change-case';
import { foldOf, foldsIn, groupBy, isNotable, joined, MAX_ALIKE, type Joined } from '../http/folds.js';
import type { SagaInfo, SagaRow, StateBody } from '../http/schemas.js';
import { describeCause, nameOf, succeeded, type LogEntry, type WaitingItem } from '../model/state.js';

const MAX_LINES = 20;

/** A service's or a customer's text must not be able to steer the terminal. */
export const printable = (text: string) => text.replace(/\p{Cc}/gu, ' ');

export function table(head: string[], rows: (string | number | undefined)[][]): string {
  const borders = ['top', 'bottom', 'left', 'right'].flatMap((side) => [
    side,
    `${side}-mid`,
    `${side}-left`,
    `${side}-right`,
  ]);
  const chars = {
    ...Object.fromEntries([...borders, 'mid', 'mid-mid'].map((name) => [name, ''])),
    middle: ' ',
  };
  const lines = new Table({ head, chars, style: { head: [], border: [], 'padding-left': 0 } });
  lines.push(...rows.map((row) => row.map((cell) => printable(String(cell ?? '')))));
  return lines.toString().replace(/ +$/gm, '');
}

export function markOf(entry: LogEntry): string {
  if (succeeded(entry)) return entry.action === 'undo' ? '↩' : '✓';
  return { unknown: '?', running: '…' }[entry.outcome as string] ?? '✗';
}

function remarksOn({ result, error, interventions = [] }: LogEntry) {
  const byPeople = interventions.map(({ action, by, note }) => [
    action,
    by && `by ${by}`,
    note && `(${note})`,
  ]);
  return [
    result !== undefined && JSON.stringify(result),
    error && describeCause(error),
    ...byPeople.map((words) => words.filter(Boolean).join(' ')),
  ]
    .filter(Boolean)
    .join('; ')
    .slice(0, 200);
}

const rowOf = (entry: LogEntry, indent = '') => [
  `${indent}${markOf(entry)} ${nameOf(entry)}`,
  entry.action,
  entry.outcome,
  entry.attempts,
  entry.at,
  remarksOn(entry),
];

function standingOf({ open, wait, outcome, error }: Joined) {
  if (open ?? wait) return open ? 'open' : 'waiting';
  return outcome === 'running' && error ? 'failing' : outcome;
}

/** One row for all the items of a step, and below it the first few of each notable kind. */
function foldedRows(items: Joined[]) {
  const kinds = [...groupBy(items, standingOf)];
  const { step, action, at } = items[0]!;
  const mark = markOf(items.find((item) => !succeeded(item)) ?? items[0]!);
  const counts = kinds.map(([standing, alike]) => `${alike.length} ${standing}`).join(', ');
  return [
    [`${mark} ${step} (${items.length} items)`, action, '', '', at, counts],
    ...kinds
      .filter(([, alike]) => isNotable(alike[0]!))
      .flatMap(([standing, alike]) => [
        ...alike.slice(0, MAX_ALIKE).map((entry) => rowOf(entry, '  ')),
        ...(alike.length > MAX_ALIKE
          ? [[`  and ${alike.length - MAX_ALIKE} more ${standing}`, action, '', '', '', '']]
          : []),
      ]),
  ];
}

const capped = (label: string, lines: string[]) =>
  [
    ...lines.slice(0, MAX_LINES),
    ...(lines.length > MAX_LINES ? [`${lines.length - MAX_LINES} more`] : []),
  ].map((line) => `${label}: ${line}`);

function waitInWords(item: WaitingItem, nouns: string) {
  const { kind, action, step, since, detail } = item;
  return kind === 'outage'
    ? `since ${since}, because ${step} gets no answer for other ${nouns}. Nothing has taken effect yet. It goes on by itself, and can be cancelled`
    : `${action === 'undo' ? 'undo ' : ''}${nameOf(item)} since ${since}, for ${detail}`;
}

export function formatState({ noun, nouns }: SagaInfo, state: StateBody): string {
  const { id, status, held, holding, reason, open, waiting } = state;
  const hold = held
    ? ' (held). Nothing is tried until a retry'
    : holding
      ? ' (not held yet: a call is still running)'
      : '';
  const lines = [
    `${sentenceCase(noun)} ${id}: ${status}${hold}`,
    ...(reason
      ? [
          `Reason: ${reason.step ? `${nameOf({ ...reason, step: reason.step })}, ` : ''}${describeCause(reason)}`,
        ]
      : []),
    ...capped(
      'Open',
      open.map(
        (item) =>
          `${item.step === 'workflow' ? 'its run' : `${item.action} ${nameOf(item)}`} since ${item.since}, ${item.lastError}`,
      ),
    ),
    ...capped(
      'Waiting',
      waiting.map((item) => waitInWords(item, nouns)),
    ),
  ].map(printable);
  const entries = joined(state);
  const folds = foldsIn(entries);
  const rows = entries.flatMap((entry) => {
    const items = folds.get(foldOf(entry));
    return !items ? [rowOf(entry)] : entry === items[0] ? foldedRows(items) : [];
  });
  if (rows.length > 0) lines.push('', table(['STEP', 'ACTION', 'OUTCOME', 'TRIES', 'AT', 'DETAIL'], rows));
  if (folds.size > 0) lines.push('', 'With --json, every item is listed.');
  return lines.join('\n');
}

export function formatRows({ noun, nouns }: SagaInfo, rows: SagaRow[]): string {
  if (rows.length === 0) return `No ${nouns}.`;
  const cells = rows.map(({ id, status, waiting, failing, heldBack, held, startedAt, reason, since }) => [
    id,
    [status, waiting && 'waiting', held && 'held'].filter(Boolean).join(', '),
    startedAt,
    [
      reason,
      failing &&
        (heldBack
          ? `waits until ${failing.step} works again`
          : `no answer to ${failing.action} ${failing.step}`),
    ]
      .filter(Boolean)
      .join('; '),
    since,
  ]);
  return table([noun.toUpperCase(), 'STATUS', 'PLACED', 'REASON', 'OPEN SINCE'], cells);
}
