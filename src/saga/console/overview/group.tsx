import { useState } from 'preact/hooks';
import type { Group } from '../../http/overview.js';
import type { SagaInfo } from '../../http/schemas.js';
import { useWindowEvent } from '../hooks.js';
import { linkTo, useSession } from '../session.js';
import { Offer } from '../signed-form.js';
import { Ago, Button } from '../ui.js';
import { counted, nameOf } from '../words.js';
import { changed, retries, retryGroup, type Progress } from './retries.js';
import { Rows, troubleInWords } from './rows.js';

const SHOWN = 3;

/** Follows the retries, and returns the groups that one has emptied, so that its outcome stays in view. */
export function useRetries(groups: Group[]): Group[] {
  const { kind } = useSession();
  const [, redraw] = useState({});
  useWindowEvent('retries', () => redraw({}));
  return [...retries]
    .filter(
      (progress) => progress.kind.name === kind.name && !groups.some(({ key }) => key === progress.group.key),
    )
    .map(({ group }) => ({ ...group, count: 0, rows: [] }));
}

export const titleOf = (kind: SagaInfo, { held, cause }: Pick<Group, 'held' | 'cause'>) =>
  held ? 'On hold by an operator' : cause ? troubleInWords(kind, cause) : 'Other causes';

function retryInWords(kind: SagaInfo, { cause }: Group) {
  if (cause?.step === 'workflow')
    return `Each ${kind.noun} that can still be undone is undone at once, with all that it has done. The others are finished.`;
  return `Tries ${cause ? nameOf(kind, cause) : 'what is open'} again in each. Remove the cause first, and check at the provider if it may have taken effect. Any on hold are left alone.`;
}

export function GroupCard({ group }: { group: Group }) {
  const { info, kind } = useSession();
  const { key, count, oldest, rows, held, cause } = group;
  const progress = [...retries].find((of) => of.kind.name === kind.name && of.group.key === key);
  const mayRetry =
    info.role === 'operator' &&
    count > 0 &&
    !held &&
    cause?.code !== 'stalled' &&
    (!progress || progress.isOver);
  const title = titleOf(kind, group);
  return (
    <article class={`card group ${held || count === 0 ? '' : 'urgent'}`} aria-label={title}>
      <h3>{title}</h3>
      <p class="quiet">
        {counted(count, kind)}
        {count > 0 && (
          <>
            {count > 1 ? ', the oldest' : ','} stuck <Ago time={oldest} />
          </>
        )}
      </p>
      {count > 0 && <Rows rows={rows.slice(0, SHOWN)} isPlain />}
      {count > SHOWN && <a href={linkTo(kind, '', { group: key })}>See all {count.toLocaleString('en')}</a>}
      {progress && <RetryProgress progress={progress} />}
      {mayRetry && (
        <Offer
          label={count > 1 ? 'Retry all' : 'Retry'}
          says={retryInWords(kind, group)}
          submit={`Retry ${counted(count, kind)}`}
          onSubmit={(signed) => retryGroup(kind, group, signed)}
        />
      )}
    </article>
  );
}

function RetryProgress({ progress }: { progress: Progress }) {
  const { total, retried, held, skipped, failures, isOver } = progress;
  const end = () => (isOver ? retries.delete(progress) : (progress.isStopped = true), changed());
  return (
    <div class="progress">
      <progress value={retried + held + skipped + failures.length} max={total} aria-label="Retries sent" />
      <p role="status">
        {isOver ? 'Retried' : 'Retrying:'} {retried} of {total}.{held > 0 && ` Left on hold: ${held}.`}
        {skipped > 0 && ` Changed meanwhile, and left alone: ${skipped}.`}
        {failures.length > 0 && ` Failed: ${failures.length}, such as ${failures[0]}.`}
        {isOver ? ' Any that fail again stay in this list.' : ' Keep this tab open.'}
      </p>
      <Button onClick={end}>{isOver ? 'Dismiss' : 'Stop'}</Button>
    </div>
  );
}
