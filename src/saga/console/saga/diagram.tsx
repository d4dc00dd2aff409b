import type { DiagramStep } from '../../client/diagram.js';
import { countOf, groupBy } from '../../http/folds.js';
import { succeeded } from '../../model/state.js';
import { useSession } from '../session.js';
import { capitalized } from '../words.js';
import type { Entry, View } from './view.js';

const looks = {
  stuck: ['!', 'stuck'],
  held: ['‖', 'on hold'],
  waiting: ['…', 'waiting'],
  running: ['…', 'running'],
  unknown: ['?', 'no clear answer'],
  refused: ['✗', 'refused'],
  void: ['✗', 'no effect'],
  undone: ['↩', 'done'],
  done: ['✓', 'done'],
  skipped: ['', 'not run'],
  ahead: ['', ''],
} as const;

export type Look = keyof typeof looks;

export const markOf = (look: Look) => looks[look][0];

export function lookOf(entry: Entry): Look {
  if (entry.open) return entry.onlyHeld ? 'held' : 'stuck';
  if (succeeded(entry)) return entry.action === 'undo' ? 'undone' : 'done';
  if (entry.outcome === 'resolved') return 'void';
  return entry.wait ? 'waiting' : (entry.outcome as Look);
}

/** "3 refused, 297 done", with what matters most first. */
export function countsInWords(entries: Entry[]) {
  const byLook = groupBy(entries, lookOf);
  return (Object.keys(looks) as Look[])
    .filter((look) => byLook.has(look))
    .map((look) => `${countOf(byLook.get(look)!).toLocaleString('en')} ${looks[look][1]}`)
    .join(', ');
}

export function worstLookOf(entries: Entry[]) {
  const seen = new Set(entries.map(lookOf));
  return (Object.keys(looks) as Look[]).find((look) => seen.has(look));
}

/** A saga whose definition has no steps is drawn from its log. */
function stepsInLog({ entries }: View): DiagramStep[] {
  return [...groupBy(entries, ({ step }) => step)].map(([step, own]) => {
    const undoLabel = own.some(({ action }) => action === 'undo') ? `undo ${step}` : undefined;
    return { step, label: step, undoLabel, kind: own[0]!.isAfterCommit ? 'final' : 'undoable' };
  });
}

/** The steps with their undos and the commit. Without a saga, it shows only the plan. */
export function Diagram({ view }: { view?: View }) {
  const { kind } = useSession();
  const steps = kind.steps.length > 0 || !view ? kind.steps : stepsInLog(view);
  const { committed, reason, finished } = view?.state ?? {};
  const isPassed = (step: DiagramStep) => !!(finished || reason || (committed && step.kind !== 'final'));
  const column = (step: DiagramStep) => {
    const of = (action: string) =>
      view?.entries.filter((entry) => entry.step === step.step && entry.action === action) ?? [];
    const isDown = view?.outage?.step === step.step;
    if (step.onlyIfRun && of('do').length === 0 && !isDown) return null;
    return (
      <li key={step.step}>
        <Node
          label={step.label}
          entries={of('do')}
          otherwise={isDown ? 'waiting' : isPassed(step) ? 'skipped' : 'ahead'}
        />
        {step.undoLabel && <Node isUndo label={step.undoLabel} entries={of('undo')} otherwise="ahead" />}
      </li>
    );
  };
  if (steps.length === 0) return null;
  return (
    <ol class="diagram" aria-label="Steps">
      {steps.filter(({ kind }) => kind !== 'final').map(column)}
      <li>
        <div class={`node commit ${committed ? 'done' : reason ? 'skipped' : 'ahead'}`}>
          <span>{committed && <span aria-hidden>✓ </span>}Commit</span>
          <small>{committed ? 'committed' : reason ? 'not reached' : 'no way back after it'}</small>
        </div>
      </li>
      {steps.filter(({ kind }) => kind === 'final').map(column)}
    </ol>
  );
}

/** The calls of a loop are one node, which shows the one that matters most. */
function Node({
  label,
  entries,
  otherwise,
  isUndo,
}: {
  label: string;
  entries: Entry[];
  otherwise: Look;
  isUndo?: boolean;
}) {
  const look = worstLookOf(entries) ?? otherwise;
  const [done, all] = [countOf(entries.filter(succeeded)), countOf(entries)];
  const [mark, words] = looks[look];
  return (
    <div class={`node ${look} ${isUndo ? 'undo' : ''}`}>
      <span>
        {mark && <span aria-hidden>{mark} </span>}
        {capitalized(label)}
      </span>
      <small>
        {all > 1
          ? `${done.toLocaleString('en')} of ${all.toLocaleString('en')} done`
          : words || (isUndo && 'its undo')}
      </small>
    </div>
  );
}
