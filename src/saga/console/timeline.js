import { h, time } from './dom.js';

export const nameOf = ({ step, item, action }) =>
  step === 'workflow' ? 'The run' : `${action === 'undo' ? 'undo ' : ''}${step}${item ? ` (${item})` : ''}`;

const marks = { done: '✓', resolved: '✓', refused: '✗', unknown: '?', running: '…' };
const pastTense = { retry: 'Retried', hold: 'Held', resolve: 'Resolved' };

function answerOf(result) {
  if (typeof result !== 'object' || result === null || Array.isArray(result)) return JSON.stringify(result);
  const { found, ...fields } = result;
  if (found === false) return 'nothing to undo';
  return Object.entries(fields)
    .map(([name, value]) => `${name}: ${typeof value === 'object' ? JSON.stringify(value) : value}`)
    .join(' · ');
}

export function timelineEntry(entry) {
  const { action, outcome, attempts, at, result, error, interventions = [] } = entry;
  const mark = action === 'undo' && marks[outcome] === '✓' ? '↩' : marks[outcome];
  return h(
    'li',
    { className: `${action} ${outcome}` },
    h('span', { className: 'mark', ariaHidden: 'true' }, mark),
    h(
      'div',
      {},
      h(
        'div',
        { className: 'row' },
        h('span', {}, h('strong', {}, nameOf(entry)), ` ${outcome}`, attempts > 1 && `, ${attempts} tries`),
        time(at),
      ),
      result !== undefined && h('p', { className: 'answer' }, answerOf(result)),
      error && h('p', { className: 'failure' }, [error.code, error.detail].filter(Boolean).join(': ')),
      interventions.map(({ action, by, note }) =>
        h('p', {}, pastTense[action], by && ` by ${by}`, note && `: ${note}`),
      ),
    ),
  );
}
