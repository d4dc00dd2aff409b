import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { afterRound, mustSettle, nextAction } from '../../src/saga/model/attempts.js';
import { apply } from '../../src/saga/model/facts.js';
import { entryOf, isHeld, verdictOf } from '../../src/saga/model/journal.js';
import {
  aborted,
  anyFacts,
  askedForPerson,
  committed,
  ended,
  hold,
  holds,
  journalOf,
  names,
  receipt,
  ref,
  retry,
  started,
  stuck,
  subject,
} from './facts.js';

const begin = { type: 'begin' };
const attempt = (round) => ({ type: 'attempt', round });
const [end, escalate] = [{ type: 'end' }, { type: 'escalate', lastError: 'down' }];
const pivot = started('a', { pivot: true });
const once = { maxAttempts: 1 };

describe('nextAction', () => {
  test.each([
    ['a new step', [], 'a', {}, attempt({ attempts: 10, intervalMs: 1000 })],
    [
      'a new step in express mode',
      [],
      'a',
      { local: true },
      attempt({ attempts: 1, local: true, intervalMs: 1000 }),
    ],
    [
      'a step after the commit, in express mode',
      [committed],
      'a',
      { local: true },
      attempt({ attempts: 7, intervalMs: 1000 }),
    ],
    ['a compensation', [aborted], 'undo a', {}, attempt({ attempts: 7, intervalMs: 1000 })],
    ['a step with declared attempts', [], 'a', once, attempt({ attempts: 1, intervalMs: 1000 })],
    ['a step that is done', [ended('a', 'done')], 'a', {}, end],
    ['a step of an aborted saga', [started('a'), aborted], 'a', {}, end],
    [
      'a pivot that is not known',
      [pivot, ended('a', 'unknown')],
      'a',
      {},
      attempt({ attempts: 10, intervalMs: 1000 }),
    ],
    ['the same with its attempts used', [pivot, ended('a', 'unknown')], 'a', once, escalate],
    [
      'the same after a retry',
      [pivot, ended('a', 'unknown'), stuck('a'), retry],
      'a',
      once,
      attempt({ attempts: 1, intervalMs: 1000 }),
    ],
    [
      'the same after a retry that came before anybody was called',
      [pivot, retry, ended('a', 'unknown')],
      'a',
      once,
      escalate,
    ],
    ['a step with its attempts used', [ended('a', 'unknown')], 'a', once, end],
    ['a step that asked for a person', [askedForPerson('a'), aborted], 'a', {}, escalate],
    [
      'the same under version 1',
      [askedForPerson('a')],
      'a',
      { version: 1 },
      attempt({ attempts: 10, intervalMs: 1000 }),
    ],
    ['a refused compensation', [aborted, ended('undo a', 'refused')], 'undo a', {}, escalate],
    [
      'a compensation on hold',
      [aborted, hold],
      'undo a',
      {},
      { type: 'escalate', lastError: 'held by an operator', onlyHeld: true },
    ],
    [
      'a step whose input is lost',
      [askedForPerson('a'), stuck('a'), retry],
      'a',
      { inputLost: true },
      escalate,
    ],
  ])('for %s', (_, facts, name, rules, expected) => {
    expect(nextAction(journalOf(facts), subject(name, rules), begin, 0)).toEqual(expected);
  });

  test('never attempts what has a verdict, what is held, or a step that an aborted saga does not need', () =>
    holds(anyFacts, names, (facts, name) => {
      const journal = journalOf(facts);
      if (nextAction(journal, subject(name), begin, 0).type !== 'attempt') return;
      expect(verdictOf(entryOf(journal, ref(name)))).toBeUndefined();
      expect(mustSettle(journal, ref(name)) ? isHeld(journal) : !!journal.reason).toBe(false);
    }));

  test('never drops what must be settled', () =>
    holds(anyFacts, names, fc.option(fc.constant(1), { nil: undefined }), (facts, name, maxAttempts) => {
      const journal = journalOf(facts);
      const isOwed = mustSettle(journal, ref(name)) && !verdictOf(entryOf(journal, ref(name)));
      if (isOwed) expect(nextAction(journal, subject(name, { maxAttempts }), begin, 0).type).not.toBe('end');
    }));

  test('grants a limited step at most one round, and one more for each retry', () =>
    holds(anyFacts, (facts) => {
      const journal = journalOf([]);
      let rounds = 0;
      for (const fact of [pivot, ...facts].filter((fact) => fact.type !== 'started')) {
        if (nextAction(journal, subject('a', once), begin, 0).type === 'attempt') {
          rounds++;
          for (const made of [pivot, ended('a', 'unknown'), stuck('a')]) apply(journal, made);
        }
        apply(journal, fact);
      }
      expect(rounds).toBeLessThanOrEqual(1 + facts.filter((fact) => fact === retry).length);
    }));
});

describe('afterRound', () => {
  const [regular, local] = [
    { attempts: 10, intervalMs: 1000 },
    { local: true, attempts: 1, intervalMs: 1000 },
  ];
  const afresh = { type: 'attempt' };
  const inBackground = (round) => ({ ...attempt(round), lastError: 'down' });

  test.each([
    ['a refusal', [], receipt('a', 'refused'), regular, end],
    ['a step out of attempts', [], receipt('a', 'unknown'), regular, end],
    ['a step that asks for a person', [], receipt('a', 'unknown', { halt: 'person' }), regular, escalate],
    [
      'a failed local attempt',
      [],
      receipt('a', 'unknown'),
      local,
      attempt({ attempts: 9, waitMs: 1000, intervalMs: 2000 }),
    ],
    [
      'a local attempt that was cut off',
      [],
      receipt('a', 'unknown', { error: { code: 'timeout' } }),
      local,
      afresh,
    ],
    [
      'a round that a reset cut off',
      [],
      receipt('a', 'unknown', { error: { code: 'ResetWorkflow' } }),
      regular,
      afresh,
    ],
    [
      'a compensation out of attempts',
      [aborted],
      receipt('undo a', 'unknown', { attempts: 3 }),
      regular,
      inBackground({ waitMs: 8000, intervalMs: 8000 }),
    ],
    [
      'the same after many',
      [aborted],
      receipt('undo a', 'unknown', { attempts: 30 }),
      regular,
      inBackground({ waitMs: 60_000, intervalMs: 60_000 }),
    ],
    [
      'the same with Retry-After',
      [aborted],
      receipt('undo a', 'unknown', { retryAfterMs: 5 }),
      regular,
      inBackground({ waitMs: 5, intervalMs: 2000 }),
    ],
    ['a refused compensation', [aborted], receipt('undo a', 'refused', { halt: 'tries' }), regular, escalate],
  ])('after %s', (_, facts, receipt, round, expected) => {
    const journal = journalOf([...facts, { type: 'ended', receipt }]);
    const name = receipt.action === 'undo' ? 'undo a' : 'a';
    expect(afterRound(journal, subject(name), { round, receipt, interrupted: false })).toEqual(expected);
  });
});
