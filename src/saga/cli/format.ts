import Table from 'cli-table3';
import { sentenceCase } from 'change-case';
import type { SagaInfo, SagaRow, StateBody } from '../http/schemas.js';
import { describeCause, nameOf, succeeded, type LogEntry } from '../model/state.js';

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

export function formatState({ noun }: SagaInfo, state: StateBody): string {
  const { id, status, held, holding, reason, open, waiting, log } = state;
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
    ...open.map(
      (item) =>
        `Open: ${item.step === 'workflow' ? 'its run' : `${item.action} ${nameOf(item)}`} since ${item.since}, ${item.lastError}`,
    ),
    ...waiting.map(
      (item) =>
        `Waiting: ${item.action === 'undo' ? 'undo ' : ''}${nameOf(item)} since ${item.since}, for ${item.detail}`,
    ),
  ].map(printable);
  const rows = log.map((entry) => [
    `${markOf(entry)} ${nameOf(entry)}`,
    entry.action,
    entry.outcome,
    entry.attempts,
    entry.at,
    remarksOn(entry),
  ]);
  if (rows.length > 0) lines.push('', table(['STEP', 'ACTION', 'OUTCOME', 'TRIES', 'AT', 'DETAIL'], rows));
  return lines.join('\n');
}

export function formatRows({ noun, nouns }: SagaInfo, rows: SagaRow[]): string {
  if (rows.length === 0) return `No ${nouns}.`;
  const cells = rows.map(({ id, status, waiting, held, startedAt, reason, since }) => [
    id,
    [status, waiting && 'waiting', held && 'held'].filter(Boolean).join(', '),
    startedAt,
    reason,
    since,
  ]);
  return table([noun.toUpperCase(), 'STATUS', 'PLACED', 'REASON', 'OPEN SINCE'], cells);
}
