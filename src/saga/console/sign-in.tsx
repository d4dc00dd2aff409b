import type { Info } from '../http/schemas.js';
import { call, token, type ApiError } from './api.js';
import { useAction } from './hooks.js';
import { Button, Failure, Title } from './ui.js';

async function check(given: string) {
  if (!/^[\x21-\x7e]+$/.test(given))
    throw new Error('A token has only Latin letters, digits and signs. Check your keyboard’s language.');
  const { role } = await call<Info>('GET', '/info', undefined, given).catch((error: ApiError) => {
    throw error.wantsToken ? new Error('That token is not known here.') : error;
  });
  if (role !== 'operator')
    throw new Error('That is the token for programs. Sign in with an operator’s token.');
}

export function SignIn({ onSignedIn }: { onSignedIn(): void }) {
  const { run, isBusy, error, clear } = useAction();
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const given = String(new FormData(event.currentTarget as HTMLFormElement).get('token')).trim();
    void run(() => check(given).then(() => (token.set(given), onSignedIn())));
  }
  return (
    <main class="narrow">
      <form class="card" onSubmit={submit} onInput={clear}>
        <Title text="Sign in" />
        <label>
          Operator token
          <input name="token" type="password" autocomplete="current-password" required />
        </label>
        <Failure message={error} />
        <div class="buttons">
          <Button isPrimary isBusy={isBusy}>
            Sign in
          </Button>
        </div>
        <p class="quiet">
          Whoever runs this service gives out the tokens. You stay signed in until you close this tab.
        </p>
      </form>
    </main>
  );
}
