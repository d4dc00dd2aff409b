import { describe, expect, test } from 'vitest';
import { mayAbort, undoPlan, withStepsInDoubt } from '../../src/saga/model/direction.js';
import { apply } from '../../src/saga/model/facts.js';
import { entriesOf, entryId, verdictOf } from '../../src/saga/model/journal.js';
import { merge } from '../../src/saga/model/merge.js';
import { rejectOutcome, resolveEndsHold } from '../../src/saga/model/operators.js';
import { stateOf } from '../../src/saga/model/view.js';
import {
  aborted,
  anyFacts,
  askedForPerson,
  committed,
  ended,
  hold,
  holds,
  journalOf,
  ref,
  resolved,
  started,
  stuck,
} from './facts.js';

const pivot = started('c', { pivot: true });

test.each([
  ['while steps run', [started('a')], true],
  ['while a step waits for a person', [askedForPerson('a')], true],
  ['after a refused pivot', [pivot, ended('c', 'refused')], true],
  ['after the commit', [committed], false],
  ['while a pivot has no answer', [pivot, ended('c', 'unknown')], false],
  ['after a pivot that an operator says was done', [pivot, resolved('c', 'done')], false],
  ['a second time', [aborted], false],
])('whether a saga may be aborted %s', (_, facts, expected) =>
  expect(mayAbort(journalOf(facts))).toBe(expected),
);

describe('undoPlan', () => {
  const planOf = (facts, inDoubt = []) =>
    withStepsInDoubt(
      undoPlan(journalOf(facts), (step) => step !== 'c'),
      inDoubt,
    ).map(({ step }) => step);

  test.each([
    ['is in reverse', [ended('a', 'done'), ended('b', 'done')], [], ['b', 'a']],
    [
      'follows the starts, not the ends',
      [started('a'), started('b'), ended('b', 'done'), ended('a', 'done')],
      [],
      ['b', 'a'],
    ],
    ['has a step that is not known', [ended('a', 'unknown')], [], ['a']],
    ['lacks a refused step', [ended('a', 'done'), ended('b', 'refused')], [], ['a']],
    [
      'lacks a step that an operator says had no effect',
      [askedForPerson('a'), resolved('a', 'refused')],
      [],
      [],
    ],
    ['lacks a step with no undo', [ended('c', 'done')], [], []],
    ['starts with the steps in doubt', [ended('a', 'done')], ['b', 'd'], ['d', 'b', 'a']],
  ])('%s', (_, facts, inDoubt, expected) => expect(planOf(facts, inDoubt)).toEqual(expected));

  test('has each step once whose service said done, unless somebody had said no before', () =>
    holds(anyFacts, (facts) => {
      for (const step of ['a', 'b']) {
        const said = facts.map((fact) => [
          fact.receipt ?? fact.ref,
          (fact.receipt ?? fact.intervention)?.outcome,
        ]);
        const first = said.find(
          ([of, outcome]) => of?.step === step && of.action === 'do' && ['done', 'refused'].includes(outcome),
        );
        if (first?.[1] === 'done')
          expect(planOf(facts).filter((planned) => planned === step)).toHaveLength(1);
      }
    }));
});

describe('the journal', () => {
  const verdicts = (journal) =>
    Object.fromEntries(
      entriesOf(journal).flatMap((entry) => (verdictOf(entry) ? [[entryId(entry), verdictOf(entry)]] : [])),
    );

  test('keeps a verdict and a commit, whatever facts or runs follow', () =>
    holds(anyFacts, anyFacts, (first, later) => {
      const before = journalOf(first);
      for (const after of [journalOf([...first, ...later]), merge(journalOf(first), journalOf(later))]) {
        expect(verdicts(after)).toMatchObject(verdicts(before));
        expect(after.committed || !before.committed).toBe(true);
      }
    }));

  test('reads the same after a run has recalled it through JSON', () =>
    holds(anyFacts, (facts) => {
      const [earlier, later] = [journalOf(facts), journalOf([])];
      // No run aborts after its commit, or commits after its abort.
      if (earlier.committed && earlier.reason) return;
      apply(later, { type: 'recalled', journal: JSON.parse(JSON.stringify(earlier)) });
      expect(stateOf(later)).toEqual(stateOf(earlier));
    }));
});

describe("an operator's resolve", () => {
  const conflicted = [askedForPerson('a'), stuck('a')];

  test.each([
    ['the last open step', [...conflicted, hold], 'a', true],
    ['one of two open steps', [...conflicted, askedForPerson('b'), stuck('b'), hold], 'a', false],
    ['a compensation', [aborted, stuck('undo a'), hold], 'undo a', false],
  ])('of %s, and the hold', (_, facts, name, ends) =>
    expect(resolveEndsHold(journalOf(facts), ref(name))).toBe(ends),
  );

  test.each([
    ['with no outcome for a step that decides', conflicted, 'a', {}, undefined, 'invalid'],
    ['as done, going forward', conflicted, 'a', { outcome: 'done' }, undefined, undefined],
    ['as done, too late', conflicted, 'a', { outcome: 'done' }, 'deadline', 'conflict'],
    [
      'as done, too late and knowingly',
      conflicted,
      'a',
      { outcome: 'done', thenUndo: true },
      'deadline',
      undefined,
    ],
    ['of a pivot as done, however late', [pivot], 'c', { outcome: 'done' }, 'deadline', undefined],
    [
      'of a compensation as refused',
      [aborted, stuck('undo a')],
      'undo a',
      { outcome: 'refused' },
      'x',
      'invalid',
    ],
    [
      'sent twice',
      [...conflicted, aborted, resolved('a', 'done'), stuck('undo a')],
      'undo a',
      { outcome: 'done' },
      'x',
      'conflict',
    ],
  ])('%s', (_, facts, name, request, abortCode, kind) => {
    const resolution = { step: ref(name).step, ...request };
    expect(rejectOutcome(journalOf(facts), ref(name), resolution, { isWait: false, abortCode })?.kind).toBe(
      kind,
    );
  });
});
