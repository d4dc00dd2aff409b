import { call, signIn } from './api.js';
import { $, linkTo, onSubmit, say } from './dom.js';
import { refreshLists } from './lists.js';
import { refreshOrder } from './order.js';
import './playground.js';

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

async function start() {
  let info;
  try {
    info = await call('GET', '/info');
  } catch (error) {
    const asksForToken = error.status === 401 && $('sign-in').hidden;
    $('sign-in').hidden = error.status !== 401;
    return say($('trouble'), asksForToken ? '' : error.message);
  }
  say($('trouble'));
  $('sign-in').hidden = true;
  document.querySelector('main').hidden = false;
  $('playground').hidden = !info.playground;
  // Lets an operator's Web UI decrypt payloads. Anybody else does without.
  if (info.encrypted) call('POST', '/codec/session').catch(() => {});
  keepFresh(() => refreshOrder(info), 700);
  keepFresh(refreshLists, 2000);
}

onSubmit($('sign-in'), ({ token }) => (signIn(token), start()));
onSubmit($('find'), ({ order }) => (location.hash = linkTo(order.trim())));
start();
