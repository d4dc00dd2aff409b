// Where a saga stands, and what each action would do to it, in words.
import { countOf, foldOf, groupBy } from '../../http/folds.js';
import { succeeded, type StepRef } from '../../model/state.js';
import { causeInWords, clockTime, fromNow, listed, nameOf, withLocalTimes } from '../words.js';
import type { Entry, View } from './view.js';

const MAX_NAMED = 4;

function named({ kind }: View, entries: (StepRef & Pick<Entry, 'standsFor'>)[]) {
  const groups = [...groupBy(entries, (entry) => (entry.standsFor ? foldOf(entry) : entry)).values()];
  const names = groups.slice(0, MAX_NAMED).map((group) => {
    const [first, count] = [group[0]!, countOf(group)];
    return count > 1
      ? `${count.toLocaleString('en')} items of ${nameOf(kind, { ...first, item: undefined })}`
      : nameOf(kind, first);
  });
  const more = countOf(groups.slice(MAX_NAMED).flat());
  return listed(more > 0 ? [...names, `${more.toLocaleString('en')} more`] : names);
}

/** The undos that would run, in their order. With no declared steps, any step may have one. */
function undosLeft({ kind, entries }: View) {
  const hasUndo = (step: string) =>
    kind.steps.length === 0 || kind.steps.some((of) => of.step === step && of.undoLabel);
  const tookNoEffect = (entry: Entry) =>
    entry.outcome === 'refused' || (entry.outcome === 'resolved' && !succeeded(entry));
  return entries
    .filter(
      (entry) => entry.action === 'do' && !tookNoEffect(entry) && hasUndo(entry.step) && !entry.isUndone,
    )
    .map((entry) => ({ ...entry, action: 'undo' as const }))
    .reverse();
}

function undoing(view: View) {
  const undos = undosLeft(view);
  // Express mode writes its steps to the log together, and a run that was cut off has not.
  const unseen = view.isExpress && !view.state.reason ? 'any step that has run without showing here' : '';
  if (undos.length === 0) return unseen ? `It takes back ${unseen}` : 'Nothing has taken effect so far';
  return `${named(view, undos)} will run${unseen && `, and the undo of ${unseen}`}`;
}

export function whyUndone({ kind, state: { reason } }: View) {
  if (!reason) return '';
  const { step, item, code, detail } = reason;
  if (code === 'cancel_requested') return `it was ${detail}`;
  if (code === 'deadline') return 'it did not finish in time';
  if (code === 'terminated') return 'its run was terminated';
  if (!step) return `of this: ${causeInWords(reason)}`;
  const name = nameOf(kind, { step, item, action: 'do' });
  return code === 'outcome_unknown'
    ? `${name} got no clear answer`
    : `${name} was refused: ${causeInWords(reason)}`;
}

export function standingOf(view: View): { now: string; next: string } {
  const { kind, state, entries, run, hold, outage, commitsAt } = view;
  const { committed, finished, reason } = state;
  const direction = committed
    ? `This ${kind.noun} has committed, and can no longer be cancelled.`
    : reason
      ? `This ${kind.noun} ${finished ? 'was' : 'is being'} undone, because ${whyUndone(view).replace(/\.$/, '')}.`
      : `This ${kind.noun} has not committed yet.`;
  const say = (next: string) => ({ now: direction, next });
  const [stuck, running] = [
    entries.filter(({ open, onlyHeld }) => open && !onlyHeld),
    entries.filter(({ outcome }) => outcome === 'running'),
  ];
  const waits = running.find(({ wait }) => wait);

  if (view.late)
    return say(`${named(view, [view.late])} failed afterwards, and must be settled outside this page.`);
  if (finished) return say(committed ? 'Nothing is left to do.' : 'Nothing is left to undo.');
  if (run?.isStopped) return say('Its run in Temporal has stopped, so nothing happens until you retry it.');
  if (run)
    return say('Its run cannot go on. An engineer has to remove the cause, and it then goes on by itself.');
  if (hold) {
    const until = state.holding ? 'A call is still running.' : 'Nothing is tried until the hold ends.';
    return say(
      `${hold.by ?? 'An operator'} put it on hold ${fromNow(hold.at)}${hold.note ? ` (${hold.note})` : ''}. ${until}`,
    );
  }
  if (stuck.length > 0) {
    const next = stuck.every(({ isHalted }) => isHalted)
      ? 'It waits for you.'
      : 'It may still be tried again, so do nothing by hand without a hold.';
    return say(`${named(view, stuck)} ${countOf(stuck) > 1 ? 'are' : 'is'} stuck. ${next}`);
  }
  if (outage)
    return {
      now: `This ${kind.noun} waits, because ${named(view, [outage])} gets no answer for other ${kind.nouns}.`,
      next: 'Nothing has taken effect yet. It goes on by itself if that is back in time, and can be cancelled meanwhile.',
    };
  if (waits) return say(`${named(view, [waits])} waits for ${withLocalTimes(waits.wait!.detail)}.`);
  const retried = running.find(({ nextTryAt }) => nextTryAt);
  if (retried)
    return say(`${named(view, [retried])} has failed, and is tried again ${fromNow(retried.nextTryAt!)}.`);
  if (running.length > 0)
    return say(`${named(view, running)} ${countOf(running) > 1 ? 'are' : 'is'} running.`);
  if (commitsAt && !committed && !reason && Date.parse(commitsAt) > Date.now())
    return say(`It can be cancelled until ${clockTime(commitsAt)}, and commits then.`);
  return say('It goes on by itself.');
}

export function retryInWords(view: View, myName?: string | null) {
  const { kind, state, entries, run, hold } = view;
  const whose =
    hold?.by === myName
      ? 'your hold'
      : `the hold of ${hold?.by ?? 'an operator'}, who may be settling it by hand right now`;
  const lifts = hold ? `Ends ${whose}. ` : '';
  const owed = entries.filter(({ mustSettle }) => mustSettle);
  const isUnclear = owed.some(({ open, onlyHeld, outcome }) => open && !onlyHeld && outcome === 'unknown');
  const check = isUnclear ? ' It may have taken effect already, so check at the provider first.' : '';
  const tries =
    owed.length > 0 ? `Tries ${named(view, owed)} again now.${check}` : `Finishes the ${kind.noun}.`;
  if (state.committed) return lifts + tries;
  if (owed.some(({ needsOutcome }) => needsOutcome))
    return `${lifts}${tries}${run ? ` The ${kind.noun} may then be undone.` : ''}`;
  return run?.isStopped || hold ? `${lifts}Undoes the ${kind.noun}. ${undoing(view)}.` : tries;
}

export function cancelInWords(view: View) {
  const { noun } = view.kind;
  const undecided = view.entries.filter(({ needsOutcome }) => needsOutcome);
  if (undecided.some(({ isPivot }) => isPivot))
    return `Waits for the answer to ${named(view, undecided)}. If that succeeds, it is too late, and the ${noun} commits all the same.`;
  const once = undecided.length > 0 ? `, once ${named(view, undecided)} is settled` : '';
  return `Undoes the whole ${noun}, for good${once}. ${undoing(view)}.`;
}

/** What each answer to "did it take effect?" leads to. */
export function outcomesInWords({ kind, state }: View, entry: Entry) {
  const done = entry.isPivot
    ? `The ${kind.noun} then commits.`
    : state.reason
      ? `It is then undone, with the rest of the ${kind.noun}.`
      : `The ${kind.noun} then goes on.`;
  return {
    done,
    refused: `The ${kind.noun}’s earlier steps are then undone${state.reason ? '' : ', unless it has another way'}.`,
  };
}
