import { describe, expect, test } from 'vitest';
import { afterRound, nextAction, nextLimitAt } from '../../src/saga/model/attempts.js';
import { givesWay } from '../../src/saga/model/direction.js';
import { decisionFor } from '../../src/saga/model/family.js';
import { entryId, entryOf } from '../../src/saga/model/journal.js';
import { merge } from '../../src/saga/model/merge.js';
import {
  aborted,
  committed,
  ended,
  hold,
  journalOf,
  receipt,
  ref,
  resolved,
  retry,
  started,
  stuck,
  subject,
} from './facts.js';

const [START, DAY] = [Date.parse('2027-01-01T00:00:00.000Z'), 86_400_000];
const pending = (name, more = {}) =>
  ended(name, 'unknown', { pending: 'the bank', error: undefined, ...more });
const waiting = (name, more?) => [started(name), pending(name, more)];
const next = (facts, name, rules = {}, ms = 0) =>
  nextAction(journalOf(facts), subject(name, rules), { type: 'begin' }, START + ms);
const poll = { type: 'attempt', round: { poll: 'untilNews', intervalMs: 1000 } };

describe('what is pending', () => {
  test.each([
    ['a step with one try is asked again', waiting('a'), 'a', { maxAttempts: 1 }, 0, poll],
    ['a step is left to the deadline', waiting('a'), 'a', {}, 9 * DAY, poll],
    ['a step gives up at its declared limit', waiting('a'), 'a', { maxPendingMs: 5 }, 5, { type: 'end' }],
    ['a step ends with an abort', [...waiting('a'), aborted], 'a', {}, 0, { type: 'end' }],
    ['an undo calls nobody for a day', waiting('undo a'), 'undo a', {}, DAY - 1, poll],
    [
      'an undo then calls a person',
      waiting('undo a'),
      'undo a',
      {},
      DAY,
      { ...poll, lastError: expect.stringMatching(/^still_pending/) },
    ],
    [
      'an undo on hold is not asked',
      [...waiting('undo a'), hold],
      'undo a',
      {},
      0,
      expect.objectContaining({ onlyHeld: true }),
    ],
  ])('%s', (_, facts, name, rules, ms, expected) => expect(next(facts, name, rules, ms)).toEqual(expected));

  test('gets all its tries after a check that fails', () => {
    const journal = journalOf([...waiting('a'), started('a'), ended('a', 'unknown')]);
    const end = { round: poll.round, receipt: receipt('a', 'unknown'), interrupted: false };
    const plan = afterRound(journal, subject('a', { maxAttempts: 3 }), end);
    expect(nextAction(journal, subject('a', { maxAttempts: 3 }), plan, START)).toMatchObject({
      round: { attempts: 3 },
    });
  });

  test('needs no person any more, if it was stuck before', () => {
    const journal = journalOf([started('undo a'), stuck('undo a'), ...waiting('undo a')]);
    expect(entryOf(journal, ref('undo a')).open).toBeUndefined();
    expect(nextLimitAt(journal, subject('undo a'), START)).toBe(START + DAY);
  });

  test.each([
    [{}, true],
    [{ result: { childIsUndoing: true } }, false],
    [{ result: { childIsUndoing: false } }, true],
  ])('with %j gives way to the next undo: %s', (more, expected) =>
    expect(
      givesWay(
        entryOf(journalOf([started('undo a', { child: true }), pending('undo a', more)]), ref('undo a')),
      ),
    ).toBe(expected),
  );
});

describe('a key that is remembered for a day', () => {
  const rules = { keyLifetimeMs: DAY };
  const [unknown, done] = ['unknown', 'done'].map((outcome) => [started('a'), ended('a', outcome)]);
  test.each([
    ['is tried within it', unknown, 'a', DAY - 1, 'attempt'],
    ['is not tried after it', unknown, 'a', DAY, 'conclude'],
    ['is not tried after a retry either', [...unknown, stuck('a'), retry], 'a', DAY, 'conclude'],
    ['undoes no step of unknown outcome after it', [...unknown, aborted], 'undo a', DAY, 'conclude'],
    ['undoes a step that was done', [...done, aborted], 'undo a', 9 * DAY, 'attempt'],
  ])('%s', (_, facts, name, ms, type) => expect(next(facts, name, rules, ms).type).toBe(type));
});

test('the first delivery stands, in one run and across two', () => {
  const [first, second] = [1, 2].map((result) => ({ type: 'delivered', ref: ref('a'), result }));
  for (const journal of [journalOf([first, second]), merge(journalOf([first]), journalOf([second]))])
    expect(journal.delivered[entryId(ref('a'))]).toEqual({ result: 1 });
});

test.each([
  ['has not decided', [ended('a', 'done')], undefined],
  ['has committed', [ended('a', 'done'), committed], 'commit'],
  ['has committed without it', [resolved('a', 'refused'), committed], 'undo'],
  ['is undoing later steps', [ended('a', 'done'), aborted], undefined],
  ['is held before its undo', [ended('a', 'done'), aborted, hold, stuck('undo a')], undefined],
  ['has reached its undo', [ended('a', 'done'), aborted, started('undo a')], 'undo'],
  ['had its undo resolved', [ended('a', 'done'), aborted, resolved('undo a')], 'undo'],
])('a child whose parent %s', (_, facts, expected) =>
  expect(decisionFor(journalOf(facts), { step: 'a' })).toBe(expected),
);
