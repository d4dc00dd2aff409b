import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { countOf, FOLD_PAGE, foldOf, groupBy, isNotable } from '../../http/folds.js';
import { succeeded, type Intervention } from '../../model/state.js';
import { dataPath } from '../api.js';
import { useData } from '../hooks.js';
import { Button, Failure, Loading } from '../ui.js';
import { capitalized, causeInWords, clockTime, labelOf } from '../words.js';
import { countsInWords, lookOf, markOf, worstLookOf } from './diagram.js';
import { whyUndone } from './sentences.js';
import { ChildLink } from './todos.js';
import { useShown, type Entry, type View } from './view.js';

const FIRST_SHOWN = 200;

interface Moment {
  key: string;
  at: string;
  look: string;
  mark: string;
  title: ComponentChildren;
  body?: ComponentChildren;
}

function outcomeInWords(entry: Entry) {
  const { outcome, action, result, onlyHeld, wait } = entry;
  if (outcome === 'resolved') return succeeded(entry) ? 'settled by hand' : 'did not take effect';
  if (onlyHeld) return 'on hold';
  if (action === 'undo' && (result as { found?: unknown } | undefined)?.found === false)
    return 'nothing to undo';
  return wait ? 'waiting' : outcome === 'unknown' ? 'no clear answer' : outcome;
}

/** A provider's answer, field by field. */
function Answer({ result }: { result: unknown }) {
  const isRecord = typeof result === 'object' && result !== null && !Array.isArray(result);
  const shown = (value: unknown) => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  const fields = isRecord
    ? Object.entries(result).flatMap(([name, value]) => (name === 'found' ? [] : `${name}: ${shown(value)}`))
    : [shown(result)];
  if (fields.length === 0) return null;
  return (
    <details>
      <summary>Answer</summary>
      <p class="answer">{fields.join('\n')}</p>
    </details>
  );
}

function momentOf({ kind }: View, entry: Entry): Moment {
  const { key, at, attempts, error, errors, result, outcome } = entry;
  const earlier = errors.filter((other) => JSON.stringify(other) !== JSON.stringify(error));
  const look = lookOf(entry);
  // An approval's result is its decision.
  const decision = result as Partial<Intervention> | undefined;
  return {
    ...{ key, at, look, mark: markOf(look) },
    title: (
      <>
        <strong>{capitalized(labelOf(kind, entry))}</strong>: {outcomeInWords(entry)}
        {attempts > 1 && `, ${attempts} tries`}
      </>
    ),
    body: (
      <>
        {typeof decision?.by === 'string' && typeof decision.note === 'string' && (
          <p>
            {outcome === 'done' ? 'Approved' : 'Denied'} by {decision.by}: {decision.note}
          </p>
        )}
        {earlier.map((cause) => (
          <p key={JSON.stringify(cause)} class="quiet">
            Earlier: {causeInWords(cause)}
          </p>
        ))}
        {error && (
          <p class={outcome === 'resolved' ? 'quiet' : 'error'}>
            {outcome === 'resolved' && 'Earlier: '}
            {causeInWords(error)}
          </p>
        )}
        {entry.interventions
          ?.filter(({ action }) => action === 'resolve')
          .map(({ at, by, note }) => (
            <p key={at}>
              Recorded by {by}: {note}
            </p>
          ))}
        {entry.childId && <ChildLink entry={entry} />}
        {result !== undefined && <Answer result={result} />}
      </>
    ),
  };
}

/** The many items of one step or undo. Its notable ones are also moments of their own. */
function foldedMoment({ kind }: View, fold: string, items: Entry[]): Moment {
  const [first, look, total] = [items[0]!, worstLookOf(items)!, countOf(items)];
  const notable = items.filter(isNotable);
  const more = countOf(notable) - notable.length;
  return {
    ...{ key: fold, at: items.map(({ at }) => at).sort()[0]!, look, mark: markOf(look) },
    title: (
      <>
        <strong>{capitalized(labelOf(kind, { ...first, item: undefined }))}</strong>,{' '}
        {total.toLocaleString('en')} items: {countsInWords(items)}
      </>
    ),
    body: (
      <>
        {more > 0 && (
          <p class="quiet">
            Of those that did not simply succeed, {notable.length} are shown below, and{' '}
            {more.toLocaleString('en')} more are among the items.
          </p>
        )}
        <Fold fold={fold} total={total} />
      </>
    ),
  };
}

function Fold(props: { fold: string; total: number }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Items</summary>
      {isOpen && <FoldPage {...props} />}
    </details>
  );
}

function FoldPage({ fold, total }: { fold: string; total: number }) {
  const { view } = useShown();
  const [from, setFrom] = useState(0);
  const { data, error, refresh } = useData<Entry[]>(dataPath(view.kind, 'fold', { id: view.id, fold, from }));
  const to = Math.min(from + FOLD_PAGE, total);
  const [first, last, all] = [from + 1, to, total].map((count) => count.toLocaleString('en'));
  return (
    <div class="fold">
      <div class="buttons">
        {from > 0 && <Button onClick={() => setFrom(from - FOLD_PAGE)}>Previous</Button>}
        {to < total && <Button onClick={() => setFrom(to)}>Next</Button>}
        <Button onClick={() => void refresh()}>Refresh</Button>
      </div>
      <p class="quiet" role="status">
        {first} to {last} of {all}
      </p>
      <Failure message={error?.message} />
      {data ? <Moments moments={data.map((entry) => momentOf(view, entry))} /> : !error && <Loading />}
    </div>
  );
}

function momentsOf(view: View): Moment[] {
  const { state, entries, startedAt, decidedAt, hold } = view;
  const plain = (key: string, at: string | undefined, title: string, body?: string): Moment[] =>
    at ? [{ key, at, look: 'plain', mark: '', title, body: body && <p>{body}</p> }] : [];
  // A retry or a hold is in the log of each entry that it touched.
  const controls = [
    ...entries.flatMap(({ interventions = [] }) => interventions),
    ...(hold ? [hold] : []),
  ].filter(({ action }) => action !== 'resolve');
  const once = new Map(controls.map((control) => [`${control.action} ${control.at}`, control]));
  const folds = groupBy(
    entries.filter(({ standsFor }) => standsFor),
    foldOf,
  );
  return [
    ...plain('start', startedAt, 'Placed'),
    ...[...folds].map(([fold, items]) => foldedMoment(view, fold, items)),
    ...entries.filter((entry) => !entry.standsFor || isNotable(entry)).map((entry) => momentOf(view, entry)),
    ...plain(
      'direction',
      decidedAt,
      state.committed
        ? 'Committed: it can no longer be cancelled'
        : `Undoing began, because ${whyUndone(view)}`,
    ),
    ...[...once].flatMap(([key, { action, at, by, note }]) =>
      plain(key, at, `${action === 'hold' ? 'Put on hold' : 'Retried'}${by ? ` by ${by}` : ''}`, note),
    ),
  ].sort((a, b) => a.at.localeCompare(b.at));
}

const Moments = ({ moments }: { moments: Moment[] }) => (
  <ol class="timeline">
    {moments.map(({ key, at, look, mark, title, body }) => (
      <li key={key} class={look}>
        <span class="mark" aria-hidden>
          {mark}
        </span>
        <div>
          <div class="heading">
            <span>{title}</span>
            <time dateTime={at}>{clockTime(at)}</time>
          </div>
          {body}
        </div>
      </li>
    ))}
  </ol>
);

export function Timeline() {
  const moments = momentsOf(useShown().view);
  const [limit, setLimit] = useState(FIRST_SHOWN);
  return (
    <section aria-labelledby="timeline">
      <div class="heading">
        <h2 id="timeline">Timeline</h2>
      </div>
      <div class="card">
        {moments.length > limit && <Button onClick={() => setLimit(limit * 5)}>Show earlier ones</Button>}
        <Moments moments={moments.slice(-limit)} />
      </div>
    </section>
  );
}
