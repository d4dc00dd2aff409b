import { useId } from 'preact/hooks';
import { call, dataPath } from '../api.js';
import { useAction } from '../hooks.js';
import { Diagram } from '../saga/diagram.js';
import { linkTo, useSession } from '../session.js';
import { Button, Failure } from '../ui.js';

/** The first visit, before any saga has run. */
export function Welcome() {
  const { kind } = useSession();
  return (
    <>
      <section class="card welcome" aria-labelledby="welcome">
        <h2 id="welcome">Each {kind.noun} ends wholly done, wholly undone, or here, waiting for you</h2>
        <p>
          Its steps run one after another. If one is refused before the commit, the earlier ones are undone in
          reverse. If an undo gets stuck, this page says so, and you retry it or settle it by hand.
        </p>
        <Diagram />
        <p class="quiet">
          There are no {kind.nouns} yet. <a href="docs">The API’s page</a> shows how a program starts one.
        </p>
      </section>
      {kind.trials.length > 0 && <Trials />}
    </>
  );
}

export function Trials() {
  const { info, kind } = useSession();
  const { run, isBusy, error } = useAction();
  const id = useId();
  async function start(text: string) {
    const from = location.hash;
    const started = await call<{ id: string }>('POST', dataPath(kind, 'trial', { text }));
    if (location.hash === from) location.hash = linkTo(kind, started.id);
  }
  if (info.role !== 'operator') return null;
  return (
    <section aria-labelledby="trials">
      <div class="heading">
        <h2 id="trials">Try one</h2>
        <span class="quiet">Nothing real is moved.</span>
      </div>
      <Failure message={error} />
      <ul class="trials">
        {kind.trials.map(({ title, description }, index) => (
          <li key={title} class="card">
            <Button isBusy={isBusy} describedBy={id + index} onClick={() => void run(() => start(title))}>
              {title}
            </Button>
            <p id={id + index} class="quiet">
              {description}
            </p>
          </li>
        ))}
      </ul>
    </section>
  );
}
