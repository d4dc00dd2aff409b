import { call, orderPath } from './api.js';
import { $, badge, draw, h, onSubmit, say, time } from './dom.js';
import { nameOf, timelineEntry } from './timeline.js';

const form = $('resolve');
let shown;

const selectedId = () => new URLSearchParams(location.hash.slice(1)).get('order');
const resolvable = () => shown.open.filter(({ step }) => step !== 'workflow');

export async function refreshOrder({ runUrlPrefix }) {
  const id = selectedId();
  if (id !== shown?.id) $('order').hidden = true;
  if (!id) return void (shown = undefined);
  const order = await call('GET', orderPath(id));
  if (id !== selectedId()) return;
  const isNew = order.id !== shown?.id;
  show(order);
  Object.assign($('run'), { hidden: !runUrlPrefix, href: runUrlPrefix + encodeURIComponent(order.id) });
  if (!isNew) return;
  say($('refusal'));
  form.note.value = '';
  $('title').focus();
}

function show(order) {
  shown = order;
  const { id, status, held, holding, committed, reason, open, log } = order;
  $('order').hidden = false;
  say($('title'), `Order ${id}`);
  draw($('status'), [status, held, holding], () => [
    badge(status),
    ...(held || holding ? [badge(held ? 'held' : 'holding')] : []),
  ]);
  say(
    $('reason'),
    reason && `Why it is undone: ${reason.step ? `${reason.step}, ` : ''}${reason.detail || reason.code}`,
  );
  draw($('open'), open, () =>
    open.map((item) =>
      h(
        'li',
        {},
        h('strong', {}, nameOf(item)),
        ' is open since ',
        time(item.since),
        h('p', {}, item.lastError),
      ),
    ),
  );
  draw($('timeline'), log, () => log.map(timelineEntry));

  $('retry').hidden = open.length === 0;
  $('hold').hidden = open.length === 0 || held || holding;
  $('cancel').hidden = committed || reason !== undefined;
  form.hidden = resolvable().length === 0;
  draw(form.step, resolvable().map(nameOf), () => resolvable().map((item) => h('option', {}, nameOf(item))));
  const decidesDirection = !committed && resolvable().some(({ action }) => action === 'do');
  $('outcome').hidden = form.outcome.disabled = !decidesDirection;
  // An answer that was picked under the other wording no longer means what the clerk read.
  const meaning = reason ? 'yes: it is then undone with the rest of the order' : 'yes: go on with the order';
  if ($('done').textContent !== meaning) form.outcome.value = '';
  $('done').textContent = meaning;
}

async function act(action, body) {
  const { id } = shown;
  say($('refusal'));
  try {
    const order = await call('POST', `${orderPath(id)}/${action}`, body);
    if (id !== shown?.id) return;
    show(order);
    // The button that was pressed may be gone now.
    $('title').focus();
  } catch (error) {
    say($('refusal'), error.message);
  }
}

for (const action of ['retry', 'hold']) {
  $(action).addEventListener('click', () => act(action, { by: form.by.value.trim() || undefined }));
}
$('cancel').addEventListener('click', () => confirm(`Cancel order ${shown.id}?`) && act('cancel'));
onSubmit(form, (fields) => {
  const { step, item } = resolvable()[form.step.selectedIndex];
  act('resolve', { ...fields, step, item, thenUndo: shown.reason !== undefined });
});
