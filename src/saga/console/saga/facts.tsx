import { useState } from 'preact/hooks';
import { dataPath } from '../api.js';
import { useData } from '../hooks.js';
import { linkTo, useSession } from '../session.js';
import { Failure, Loading } from '../ui.js';
import { useShown } from './view.js';

const isLocal = (hostname: string) => /^(localhost|127\.0\.0\.1)$/.test(hostname);

/** Whose saga it is, and where an engineer finds it. */
export function Facts() {
  const { info, kind } = useSession();
  const { about, input, isInputLarge, parentId } = useShown().view;
  const [wantsInput, setWantsInput] = useState(false);
  const facts = Object.entries({ For: about.who, Amount: about.amount, ...about.details }).filter(
    ([, value]) => value,
  );
  const parent =
    parentId &&
    info.sagas.find(
      ({ steps, idPrefix }) =>
        parentId.startsWith(idPrefix) && steps.some(({ child }) => child === kind.workflowType),
    );
  return (
    <section class="card facts" aria-labelledby="facts">
      <h2 id="facts">Details</h2>
      {facts.length > 0 && (
        <dl>
          {facts.map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{String(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {parent && (
        <p>
          It is part of{' '}
          <a href={linkTo(parent, parentId.slice(parent.idPrefix.length))}>
            {parent.noun} {parentId.slice(parent.idPrefix.length)}
          </a>
          .
        </p>
      )}
      <details open={facts.length === 0 && !isInputLarge} onToggle={() => setWantsInput(true)}>
        <summary>Input</summary>
        {isInputLarge ? wantsInput && <LargeInput /> : <pre>{JSON.stringify(input, null, 2)}</pre>}
      </details>
      <WebUiLink />
    </section>
  );
}

function LargeInput() {
  const { kind, id } = useShown().view;
  const { data, error } = useData<{ input: unknown }>(dataPath(kind, 'input', { id }));
  if (data) return <pre>{JSON.stringify(data.input, null, 2)}</pre>;
  return error ? <Failure message={error.message} /> : <Loading />;
}

function WebUiLink() {
  const { info } = useSession();
  const { sagaId } = useShown().view;
  if (!info.runsUrl) return null;
  const url = new URL(info.runsUrl + encodeURIComponent(sagaId));
  // The cookie that lets the Web UI decrypt is sent only under the name by which this page was opened.
  if (isLocal(url.hostname) && isLocal(location.hostname)) url.hostname = location.hostname;
  return (
    <>
      <p>
        <a href={url.href} target="_blank" rel="noreferrer">
          Open in Temporal
        </a>
      </p>
      {info.codec === 'closed' && (
        <p class="quiet">
          It is encrypted there. To let operators read it, set OPERATOR_TOKEN or OPERATOR_TOKENS, and sign in.
        </p>
      )}
      {info.codec === 'open' && (
        <p class="quiet">
          It is encrypted there. To read it, open <em>Codec Server</em> at the top of that page, once for each
          browser. Choose your browser’s setting, enter <code>{new URL('codec', location.href).href}</code>,
          and turn on <em>Include cross-origin credentials</em>. Apply, and reload that page.
        </p>
      )}
    </>
  );
}
