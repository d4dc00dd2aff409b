import { call, token } from './api.js';
import { useAction } from './hooks.js';
import { linkTo, useSession } from './session.js';
import { Button, Failure } from './ui.js';
import { capitalized } from './words.js';

export function Header({ find, onSignedOut }: { find: string; onSignedOut(): void }) {
  const { info, kind } = useSession();
  const { run, isBusy, error } = useAction();

  function search(event: SubmitEvent) {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget as HTMLFormElement).get('text')).trim();
    if (text) location.hash = linkTo(kind, '', { find: text });
  }

  async function signOut() {
    // The cookie with which the Web UI decrypts can be cleared only by the server.
    if (info.codec === 'open') await call('DELETE', '/codec/session');
    token.clear();
    onSignedOut();
  }

  return (
    <header>
      <nav aria-label="Kinds">
        {info.sagas.map((other) => (
          <a key={other.name} href={linkTo(other)} aria-current={other === kind ? 'page' : undefined}>
            {capitalized(other.nouns)}
          </a>
        ))}
      </nav>
      <form role="search" onSubmit={search} key={`${kind.name} ${find}`}>
        <input
          name="text"
          type="search"
          defaultValue={find}
          aria-label={`${capitalized(kind.noun)} id, or a part of it`}
          placeholder="Id, or a part of it"
          maxLength={1000}
          required
        />
        <Button>Find</Button>
      </form>
      <div class="account">
        <a href="docs">API</a>
        {info.user && <span class="user">{info.user}</span>}
        {token.get() && (
          <Button isBusy={isBusy} onClick={() => void run(signOut)}>
            Sign out
          </Button>
        )}
      </div>
      <Failure message={error && `You are still signed in. ${error}`} />
    </header>
  );
}
