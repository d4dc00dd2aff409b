import { useEffect, useState } from 'preact/hooks';
import type { SagaPage as Page } from '../../http/console-routes.js';
import { countOf } from '../../http/folds.js';
import { act, dataPath, type ApiError } from '../api.js';
import { useData } from '../hooks.js';
import { BackLink } from '../overview/lists.js';
import { linkTo, useSession } from '../session.js';
import { Badge, Failure, Loading, Stale, Title } from '../ui.js';
import { capitalized } from '../words.js';
import { Actions } from './actions.js';
import { Diagram } from './diagram.js';
import { Facts } from './facts.js';
import { standingOf } from './sentences.js';
import { Timeline } from './timeline.js';
import { Todos } from './todos.js';
import { Shown, viewOf } from './view.js';

/** Each read costs the server the saga's whole history. */
const LARGE_OVER = 1000;

export function SagaPage({ id }: { id: string }) {
  const { kind } = useSession();
  // An entry that a clerk is settling stays when it gets settled otherwise, even in a fold, to tell them so.
  const [settling, setSettling] = useState<string[]>([]);
  const keep = settling.map((key) => `&keep=${encodeURIComponent(key)}`).join('');
  const [everyMs, setEveryMs] = useState(700);
  const { data, error, refresh } = useData<Page>(dataPath(kind, 'page', { id }), everyMs, keep);
  useEffect(() => void (data && countOf(data.entries) > LARGE_OVER && setEveryMs(5000)), [data]);
  const isMissing = !data && (error?.status === 404 || error?.status === 400);
  useEffect(() => void (isMissing && location.replace(linkTo(kind, '', { find: id }))), [isMissing]);
  const view = data && viewOf(kind, data);
  // The change for which an action is turned down often takes its form away, so the page says it, and the form nothing.
  const [conflict, setConflict] = useState<string>();
  async function send(action: string, body: object) {
    setConflict(undefined);
    await act(kind, id, action, { ...body, ...(action !== 'deliver' && { ifVersion: view!.version }) })
      .catch((error: ApiError) => {
        if (error.status !== 409) throw error;
        setConflict(error.message);
        throw new Error();
      })
      .finally(refresh);
  }
  const { state, about } = view ?? {};
  const isWaiting = view?.outage ?? view?.entries.some(({ wait }) => wait);
  const standing = view && standingOf(view);

  return (
    <>
      <BackLink />
      <Title text={`${capitalized(kind.noun)} ${id}`}>
        {state && <Badge of={state.status === 'pending' && isWaiting ? 'waiting' : state.status} />}
        {view?.hold && <Badge of="held" />}
      </Title>
      {!isMissing && <Stale message={error?.message} />}
      {!view && !error && <Loading />}
      {view && (
        <Shown.Provider value={{ view, send }}>
          {(about!.who ?? about!.amount) && (
            <p class="about">{[about!.who, about!.amount].filter(Boolean).join(' · ')}</p>
          )}
          <Failure message={conflict} />
          <section class="card" aria-label="Where it stands">
            <p class="standing" role="status">
              {standing!.now} <strong>{standing!.next}</strong>
            </p>
            <Diagram view={view} />
          </section>
          <div class="columns">
            <div>
              <Todos settling={settling} setSettling={setSettling} />
              <Actions />
              <Timeline />
            </div>
            <Facts />
          </div>
        </Shown.Provider>
      )}
    </>
  );
}
