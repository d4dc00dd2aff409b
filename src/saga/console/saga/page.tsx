import { useEffect } from 'preact/hooks';
import type { SagaPage as Page } from '../../http/console-routes.js';
import { act, dataPath } from '../api.js';
import { useData } from '../hooks.js';
import { BackLink } from '../overview/lists.js';
import { linkTo, useSession } from '../session.js';
import { Badge, Loading, Stale, Title } from '../ui.js';
import { capitalized } from '../words.js';
import { Actions } from './actions.js';
import { Diagram } from './diagram.js';
import { Facts } from './facts.js';
import { standingOf } from './sentences.js';
import { Timeline } from './timeline.js';
import { Todos } from './todos.js';
import { Shown, viewOf } from './view.js';

export function SagaPage({ id }: { id: string }) {
  const { kind } = useSession();
  const { data, error, refresh } = useData<Page>(dataPath(kind, 'page', { id }), 700);
  const isMissing = !data && (error?.status === 404 || error?.status === 400);
  useEffect(() => void (isMissing && location.replace(linkTo(kind, '', { find: id }))), [isMissing]);
  const view = data && viewOf(kind, data);
  const send = (action: string, body: object) =>
    act(kind, id, action, { ...body, ...(action !== 'deliver' && { ifVersion: view!.version }) })
      .finally(refresh)
      .then(() => {});
  const { state, about } = view ?? {};
  const standing = view && standingOf(view);

  return (
    <>
      <BackLink />
      <Title text={`${capitalized(kind.noun)} ${id}`}>
        {state && (
          <Badge of={state.status === 'pending' && state.waiting.length > 0 ? 'waiting' : state.status} />
        )}
        {view?.hold && <Badge of="held" />}
      </Title>
      {!isMissing && <Stale message={error?.message} />}
      {!view && !error && <Loading />}
      {view && (
        <Shown.Provider value={{ view, send }}>
          {(about!.who ?? about!.amount) && (
            <p class="about">{[about!.who, about!.amount].filter(Boolean).join(' · ')}</p>
          )}
          <section class="card" aria-label="Where it stands">
            <p class="standing" role="status">
              {standing!.now} <strong>{standing!.next}</strong>
            </p>
            <Diagram view={view} />
          </section>
          <div class="columns">
            <div>
              <Todos />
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
