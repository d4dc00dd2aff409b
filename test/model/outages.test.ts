import { describe, expect, test } from 'vitest';
import { afterRound, backoffOf } from '../../src/saga/model/attempts.js';
import { givesWay } from '../../src/saga/model/direction.js';
import { entryOf } from '../../src/saga/model/journal.js';
import { marksOf, readMarks } from '../../src/saga/model/marks.js';
import { defaultPolicy } from '../../src/saga/model/policy.js';
import { stateOf } from '../../src/saga/model/view.js';
import { aborted, committed, ended, journalOf, ref, started, subject } from './facts.js';

const failing = (name) => ({ type: 'failing', ref: ref(name) });
const deferred = (name, deferredFor) =>
  ended(name, 'unknown', { deferredFor, attempts: 0, error: undefined });
const heldBack = [started('a'), deferred('a', 'b')];
const undoing = [started('a'), ended('a', 'done'), aborted, started('undo a')];
const inWindow = [started('a'), ended('a', 'done'), { type: 'inWindow' }];

describe('the waits between tries', () => {
  const first = { attempts: 10, intervalMs: 1000 };
  test.each([
    ['are as declared at even chance', first, 0.5, [1000, 2, 60_000]],
    ['shrink by a third at most', first, 0, [667, 2, 40_000]],
    ['stretch by a third at most', first, 1, [1333, 2, 80_000]],
    ['are never nothing', { attempts: 10, intervalMs: 0.1 }, 0, [1, 2, 40_000]],
    ['grow on slowly in a long outage', { intervalMs: 60_000 }, 0.5, [60_000, 1.1, 300_000]],
    ['grow by half if a person was called early', { intervalMs: 4000 }, 0.5, [4000, 1.5, 300_000]],
    [
      'do not grow on for a pending step',
      { intervalMs: 60_000, poll: 'untilNews' },
      0.5,
      [60_000, 2, 60_000],
    ],
  ])('%s', (_, round, chance, [initialInterval, backoffCoefficient, maximumInterval]) => {
    expect(backoffOf(round, defaultPolicy, chance)).toEqual({
      ...{ initialInterval, backoffCoefficient, maximumInterval },
      maximumAttempts: round.attempts,
    });
  });

  test('are not cut below a long interval that was declared', () => {
    const policy = { ...defaultPolicy, retryIntervalMs: 900_000 };
    for (const attempts of [10, undefined])
      expect(backoffOf({ attempts, intervalMs: 900_000 }, policy, 0.5).maximumInterval).toBe(900_000);
  });
});

describe('marks', () => {
  test.each([
    ['that runs', [started('a')], ''],
    ['that is held back', heldBack, '(waiting) (outage do b)'],
    ['whose step fails', [started('a'), failing('a')], '(failing do a)'],
    ['whose step has answered at last', [started('a'), failing('a'), ended('a', 'done')], ''],
    ['that hears late of a failure', [started('a'), ended('a', 'done'), failing('a')], ''],
    ['that has given its failing step up', [started('a'), failing('a'), aborted], ''],
    ['whose undo fails', [...undoing, failing('undo a')], '(failing undo a)'],
    ['in its cancel window', inWindow, '(cancel window)'],
    ['that commits after its window', [...inWindow, committed], ''],
    ['that is cancelled in its window', [...inWindow, aborted], ''],
    ['with brackets in a step', [started('a(1)'), failing('a(1)')], '(failing do a_1_)'],
  ])('of a saga %s', (_, facts, marks) => expect(marksOf(journalOf(facts)).join(' ')).toBe(marks));

  test.each([
    [undefined, { waiting: false }],
    ['book: no_courier', { waiting: false, reason: 'book: no_courier' }],
    ['(cancel window)', { waiting: false }],
    ['(waiting) (outage do b)', { waiting: true, heldBack: true, failing: ref('b') }],
    ['(failing undo a) deadline', { waiting: false, failing: ref('undo a'), reason: 'deadline' }],
  ])('are read from %s', (text, read) => expect(readMarks(text)).toEqual(read));
});

describe('a step that was deferred', () => {
  const outage = { step: 'b', action: 'do', kind: 'outage' };
  test.each([
    ['has not begun, and its saga waits', heldBack, [], [outage]],
    ['waits once with a step beside it', [started('c'), ...heldBack, deferred('c', 'd')], [], [outage]],
    [
      'waits on when a read beside it ends',
      [...heldBack, started('r'), ended('r', 'done')],
      [{ step: 'r' }],
      [outage],
    ],
    ['waits no more once it starts', [...heldBack, started('a')], [{ step: 'a', outcome: 'running' }], []],
    ['leaves nothing to undo', [...heldBack, aborted], [], []],
    ['does not wait in a saga that is being undone', [started('a'), aborted, deferred('a', 'b')], [], []],
    ['does not wait in a run that has stopped', [...heldBack, { type: 'abandoned' }], [], []],
  ])('%s', (_, facts, log, waiting) => expect(stateOf(journalOf(facts))).toMatchObject({ log, waiting }));

  test('begins anew, with all its tries', () => {
    const end = {
      round: { attempts: 1, intervalMs: 1000 },
      receipt: heldBack[1].receipt,
      interrupted: false,
    };
    expect(afterRound(journalOf(heldBack), subject('a'), end)).toEqual({ type: 'begin' });
  });
});

test('an undo gives way once it is failing', () => {
  const gives = (facts) => givesWay(entryOf(journalOf(facts), ref('undo a')));
  expect([gives(undoing), gives([...undoing, failing('undo a')])]).toEqual([false, true]);
});
