import { call, signIn } from './api.js';
import { $, capitalized, h, linkTo, onSubmit, say } from './dom.js';
import { refreshLists } from './lists.js';
import { refreshSaga, setUpActions } from './saga.js';

const troubles = new Map();

/** Runs `refresh` now and then again and again, while the page is in view. */
function keepFresh(refresh, everyMs) {
  async function tick() {
    const trouble = await refresh().then(
      () => '',
      (error) => error.message,
    );
    if (trouble === (troubles.get(refresh) ?? '')) return;
    troubles.set(refresh, trouble);
    say($('trouble'), [...troubles.values()].find(Boolean));
  }
  const loop = () => (document.hidden ? Promise.resolve() : tick()).then(() => setTimeout(loop, everyMs));
  loop();
  addEventListener('hashchange', tick);
}

/** The kind of saga and the id that the address names, as in `#ticket=7`. */
function selectionIn(kinds) {
  const named = new URLSearchParams(location.hash.slice(1));
  const kind = kinds.find(({ name }) => named.has(name)) ?? kinds[0];
  return { kind, id: named.get(kind.name) };
}

function showHeader(kinds) {
  const { kind } = selectionIn(kinds);
  document.title = capitalized(kind.nouns);
  Object.assign($('home'), { textContent: document.title, href: linkTo(kind) });
  $('find').wanted.placeholder = $('find').wanted.ariaLabel = `${capitalized(kind.noun)} id`;
  const link = (other) =>
    h('a', { href: linkTo(other), ariaCurrent: other === kind ? 'page' : null }, capitalized(other.nouns));
  $('kinds').replaceChildren(...(kinds.length > 1 ? kinds.map(link) : []));
}

async function start() {
  let info;
  try {
    info = await call('GET', '/info');
  } catch (error) {
    const asksForToken = error.wantsToken && $('sign-in').hidden;
    $('sign-in').hidden = !error.wantsToken;
    return say($('trouble'), asksForToken ? '' : error.message);
  }
  $('sign-in').hidden = true;
  if (info.sagas.length === 0) return say($('trouble'), 'No saga has run here yet. Reload once one has.');
  say($('trouble'));
  document.querySelector('main').hidden = false;
  // Lets an operator's Web UI decrypt payloads. Anybody else does without.
  if (info.encrypted) call('POST', '/codec/session').catch(() => {});

  const selection = () => selectionIn(info.sagas);
  showHeader(info.sagas);
  addEventListener('hashchange', () => showHeader(info.sagas));
  onSubmit($('find'), ({ wanted }) => (location.hash = linkTo(selection().kind, wanted.trim())));
  setUpActions(info);
  keepFresh(() => refreshSaga(selection), 700);
  keepFresh(() => refreshLists(selection().kind), 2000);
  for (const script of info.scripts) await import(new URL(script, location.href));
}

onSubmit($('sign-in'), ({ token }) => (signIn(token), start()));
start();
