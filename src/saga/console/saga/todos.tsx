import type { Dispatch, StateUpdater } from 'preact/hooks';
import { countOf } from '../../http/folds.js';
import { useAction } from '../hooks.js';
import { linkTo, useSession } from '../session.js';
import { Ago, Button, Failure } from '../ui.js';
import { capitalized, causeInWords, labelOf, lastErrorInWords, withLocalTimes } from '../words.js';
import { Decide } from './decide.js';
import { Settle } from './settle.js';
import { useShown, type Entry } from './view.js';

const MAX_SHOWN = 20;

const isTodo = ({ open, wait, mustSettle, error }: Entry) => open ?? wait ?? (mustSettle && error);

/** A card for each step that is stuck, failing or waiting. Each has its own form, so none can take another's answer. */
export function Todos({
  settling,
  setSettling,
}: {
  settling: string[];
  setSettling: Dispatch<StateUpdater<string[]>>;
}) {
  const { view } = useShown();
  const { kind, run, late, entries } = view;
  const todos = entries.filter((entry) => isTodo(entry) || settling.includes(entry.key));
  const shown = todos.filter(({ key }, index) => index < MAX_SHOWN || settling.includes(key));
  const more = countOf(todos) - shown.length;
  return (
    <>
      {late && (
        <section class="card todo urgent" aria-label="After its end">
          <h2>
            {capitalized(labelOf(kind, late))} failed <Ago time={late.since} />, after the {kind.noun} had
            ended
          </h2>
          <p>{lastErrorInWords(late.lastError)}</p>
          <p class="quiet">
            Its log is closed, so this stays here even once it is settled. Look at the provider before you
            pay.
          </p>
        </section>
      )}
      {run && (
        <section class="card todo urgent" aria-label="Its run">
          <h2>
            Its run {run.isStopped ? 'stopped' : 'stalled'} <Ago time={run.since} />
          </h2>
          <p>{lastErrorInWords(run.lastError)}</p>
        </section>
      )}
      {shown.map((entry) => (
        <Todo
          key={entry.key}
          entry={entry}
          isSettling={settling.includes(entry.key)}
          setSettling={(isOn) =>
            setSettling((keys) => [...keys.filter((key) => key !== entry.key), ...(isOn ? [entry.key] : [])])
          }
        />
      ))}
      {more > 0 && <p class="quiet">{more.toLocaleString('en')} more follow once these are settled.</p>}
    </>
  );
}

export interface TodoProps {
  entry: Entry;
  isSettling: boolean;
  setSettling(isOn: boolean): void;
}

function Todo(props: TodoProps) {
  const { info, kind } = useSession();
  const { entry, isSettling } = props;
  const { open, wait, error, nextTryAt, onlyHeld, mustSettle, step } = entry;
  const isDecision = wait?.kind === 'approval' || wait?.kind === 'event';
  // A child and its parent settle each other, and their own steps are settled on their own pages.
  const isFamily = step === '(parent)' || !!entry.childId;
  const maySettle = isSettling || (mustSettle && !isDecision && (!isFamily || entry.isHalted));
  const title = capitalized(labelOf(kind, entry));
  const how = open
    ? onlyHeld
      ? 'is on hold'
      : 'is stuck'
    : wait
      ? 'is waiting'
      : mustSettle
        ? 'is failing'
        : 'is settled';
  return (
    <section class={`card todo ${open && !onlyHeld ? 'urgent' : ''}`} aria-label={title}>
      <div class="heading">
        <h2>
          {title} {how}
        </h2>
        {(open ?? wait) && (
          <span class="quiet">
            began <Ago time={(open ?? wait)!.since} />
          </span>
        )}
      </div>
      {wait && <p>It waits for {withLocalTimes(wait.detail)}.</p>}
      {open && !onlyHeld ? (
        <p>{withLocalTimes(lastErrorInWords(open.lastError))}</p>
      ) : (
        mustSettle && error && <p>{causeInWords(error)}</p>
      )}
      {nextTryAt && (
        <p class="quiet">
          The next {wait ? 'check' : 'try'} is <Ago time={nextTryAt} />.
        </p>
      )}
      {entry.childId && <ChildLink entry={entry} />}
      {wait?.kind === 'pending' && <AskAgain entry={entry} />}
      {info.role === 'operator' && isDecision && <Decide entry={entry} />}
      {info.role === 'operator' && maySettle && <Settle {...props} />}
    </section>
  );
}

export function ChildLink({ entry: { step, childId } }: { entry: Entry }) {
  const { info, kind } = useSession();
  const type = kind.steps.find((declared) => declared.step === step)?.child;
  const child = info.sagas.find(({ workflowType }) => workflowType === type);
  return child ? (
    <p>
      <a href={linkTo(child, childId)}>Open the {child.noun}</a>
    </p>
  ) : null;
}

function AskAgain({ entry: { step, item } }: { entry: Entry }) {
  const { send } = useShown();
  const { run, isBusy, error } = useAction();
  return (
    <>
      <div class="offer">
        <Button isBusy={isBusy} onClick={() => void run(() => send('deliver', { step, item }))}>
          Ask again now
        </Button>
        <p>Only asks how it stands. Nothing happens twice.</p>
      </div>
      <Failure message={error} />
    </>
  );
}
