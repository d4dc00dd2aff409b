// Short ways to write a journal's facts, and to make up the ones that a run could meet.
import fc from 'fast-check';
import { apply } from '../../src/saga/model/facts.js';
import { newJournal } from '../../src/saga/model/journal.js';
import { defaultPolicy } from '../../src/saga/model/policy.js';

const at = '2027-01-01T00:00:00.000Z';
export const ref = (name) => ({
  step: name.replace('undo ', ''),
  action: name.startsWith('undo ') ? 'undo' : 'do',
});
const error = { code: 'down', detail: '' };

export const started = (name, more = {}) => ({ type: 'started', ref: ref(name), at, ...more });
export const receipt = (name, outcome, more = {}) => ({
  ...ref(name),
  outcome,
  at,
  attempts: 1,
  ...(outcome !== 'done' && { error }),
  ...more,
});
export const ended = (...args) => ({ type: 'ended', receipt: receipt(...args) });
export const stuck = (name, more = {}) => ({ type: 'stuck', ref: ref(name), at, lastError: 'down', ...more });
export const resolved = (name, outcome?) => ({
  type: 'resolved',
  ref: ref(name),
  intervention: { action: 'resolve', at, outcome },
});
export const [hold, retry] = ['hold', 'retry'].map((action) => ({
  type: 'controlled',
  intervention: { action, at },
}));
export const aborted = { type: 'aborted', reason: { code: 'cancel_requested', detail: '' } };
export const committed = { type: 'committed' };
export const askedForPerson = (name) => ended(name, 'unknown', { halt: 'person' });

export function journalOf(facts) {
  const journal = newJournal();
  for (const fact of facts) apply(journal, fact);
  return journal;
}

export const subject = (name, more = {}) => ({
  ref: ref(name),
  policy: { ...defaultPolicy, undoAttempts: 7 },
  version: 2,
  ...more,
});

export const names = fc.constantFrom('a', 'b', 'c', 'undo a', 'undo b');
export const anyFacts = fc.array(
  fc.oneof(
    names.map((name) => started(name, { pivot: name === 'c' || undefined })),
    fc.tuple(names, fc.constantFrom('done', 'refused', 'unknown')).map((args) => ended(...args)),
    names.map(askedForPerson),
    names.map((name) => stuck(name)),
    fc.tuple(names, fc.constantFrom('done', 'refused')).map((args) => resolved(...args)),
    fc.constantFrom(hold, retry, aborted, committed, { type: 'abandoned' }),
  ),
  { maxLength: 14 },
);

export const holds = (...args) => fc.assert(fc.property(...args), { seed: 1043, numRuns: 500 });
