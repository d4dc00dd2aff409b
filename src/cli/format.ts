import Table from 'cli-table3';
import type { OrderPage, OrderState } from '../api/schemas.js';
import { describeCause, type LogEntry } from '../saga/model/state.js';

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

export function markOf({ action, outcome }: LogEntry): string {
  if (action === 'undo' && (outcome === 'done' || outcome === 'resolved')) return '↩';
  return { done: '✓', resolved: '✓', refused: '✗', unknown: '?', running: '…' }[outcome];
}

function remarksOn({ result, error, interventions = [] }: LogEntry) {
  const byPeople = interventions.map(({ action, by, note }) => [
    action,
    by && `by ${by}`,
    note && `(${note})`,
  ]);
  return [
    result && JSON.stringify(result),
    error && describeCause(error),
    ...byPeople.map((words) => words.filter(Boolean).join(' ')),
  ]
    .filter(Boolean)
    .join('; ')
    .slice(0, 200);
}

export function formatOrder({ id, status, held, holding, reason, open, log }: OrderState): string {
  const lines = [
    `Order ${id}: ${status}${held ? ' (held)' : ''}${holding ? ' (not held yet: a call is still running)' : ''}`,
    ...(reason ? [`Reason: ${reason.step ? `${reason.step}, ` : ''}${describeCause(reason)}`] : []),
    ...open.map(
      ({ action, step, since, lastError }) => `Open: ${action} ${step} since ${since}, ${lastError}`,
    ),
  ].map(printable);
  const rows = log.map((entry) => [
    `${markOf(entry)} ${entry.step}`,
    entry.action,
    entry.outcome,
    entry.attempts,
    entry.at,
    remarksOn(entry),
  ]);
  if (rows.length > 0) lines.push('', table(['STEP', 'ACTION', 'OUTCOME', 'TRIES', 'AT', 'DETAIL'], rows));
  return lines.join('\n');
}

export function formatOrders(orders: OrderPage['orders']): string {
  if (orders.length === 0) return 'No orders.';
  const rows = orders.map(({ id, status, startedAt, reason, since }) => [
    id,
    status,
    startedAt,
    reason,
    since,
  ]);
  return table(['ORDER', 'STATUS', 'PLACED', 'REASON', 'WAITING SINCE'], rows);
}
