import { useEffect, useState } from 'preact/hooks';
import type { Info } from '../http/schemas.js';
import { call, token } from './api.js';
import { Header } from './header.js';
import { useData, useWindowEvent } from './hooks.js';
import { GroupList, SearchResults, StatusList } from './overview/lists.js';
import { Overview } from './overview/overview.js';
import { SagaPage } from './saga/page.js';
import { placeIn, Session } from './session.js';
import { SignIn } from './sign-in.js';
import { Button, Failure, Loading, Title } from './ui.js';

export function App() {
  // Each sign-in and sign-out starts the page afresh, so that nothing of one operator's is left for the next.
  const [visit, setVisit] = useState(0);
  const restart = () => setVisit((visit) => visit + 1);
  useWindowEvent('token-refused', () => (token.clear(), restart()));
  return <Visit key={visit} restart={restart} />;
}

function Visit({ restart }: { restart(): void }) {
  const { data: info, error } = useData<Info>('/info');
  if (error?.wantsToken) return <SignIn onSignedIn={restart} />;
  if (info?.sagas.length) return <Console info={info} onSignedOut={restart} />;
  return (
    <main class="narrow">
      <Title text="Sagas" />
      <Failure message={error?.message} />
      {info && <p>No saga has run here yet.</p>}
      {(info ?? error) ? (
        <div class="buttons">
          <Button onClick={restart}>Look again</Button>
        </div>
      ) : (
        <Loading />
      )}
    </main>
  );
}

function Console({ info, onSignedOut }: { info: Info; onSignedOut(): void }) {
  const [hash, setHash] = useState(location.hash);
  useWindowEvent('hashchange', () => setHash(location.hash));
  // Lets an operator's Web UI decrypt payloads.
  useEffect(() => void (info.codec === 'open' && call('POST', '/codec/session').catch(() => {})), []);

  const { kind, id, status, find, group } = placeIn(hash, info.sagas);
  return (
    <Session.Provider value={{ info, kind }}>
      <Header find={find ?? ''} onSignedOut={onSignedOut} />
      {/* With the address as its key, nothing that was typed or went wrong on one page can show on another. */}
      <main key={hash}>
        {id ? (
          <SagaPage id={id} />
        ) : find ? (
          <SearchResults text={find} />
        ) : group ? (
          <GroupList name={group} />
        ) : status ? (
          <StatusList status={status} />
        ) : (
          <Overview />
        )}
      </main>
    </Session.Provider>
  );
}
