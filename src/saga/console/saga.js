import { call, pathOf } from './api.js';
import { $, badge, capitalized, draw, h, say, time } from './dom.js';
import { setUpResolveForm, showResolveForm, typedName } from './resolve-form.js';
import { nameOf, timelineEntry } from './timeline.js';

/** The saga on the page: its kind and its id. */
let shown;

const isShown = ({ kind, id }) => kind === shown?.kind && id === shown?.id;

export async function refreshSaga(selection) {
  const { kind, id } = selection();
  if (!isShown({ kind, id })) [$('saga').hidden, shown] = [true, undefined];
  if (!id) return;
  const state = await call('GET', pathOf(kind, id));
  if (id !== selection().id || kind !== selection().kind) return;
  const isNew = !shown;
  shown = { kind, id };
  show(kind, state);
  if (!isNew) return;
  say($('refusal'));
  $('title').focus();
}

function show(kind, state) {
  const { id, status, held, holding, committed, reason, open, log, input } = state;
  $('saga').hidden = false;
  say($('title'), `${capitalized(kind.noun)} ${id}`);
  draw($('status'), [status, held, holding, state.waiting], () => [
    badge(status),
    ...(state.waiting.length > 0 ? [badge('waiting')] : []),
    ...(held || holding ? [badge(held ? 'held' : 'holding')] : []),
  ]);
  say(
    $('reason'),
    reason && `Why it is undone: ${reason.step ? `${nameOf(reason)}, ` : ''}${reason.detail || reason.code}`,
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
  draw($('waits'), [id, state.waiting], () => state.waiting.map(waitingItem));
  draw($('timeline'), log, () => log.map(timelineEntry));
  say($('input'), JSON.stringify(input, null, 2));

  $('retry').hidden = open.length === 0;
  const isUndoWaiting = state.waiting.some(({ action }) => action === 'undo');
  $('hold').hidden = (open.length === 0 && !isUndoWaiting) || held || holding;
  say($('cancel'), `Cancel ${kind.noun}`);
  $('cancel').hidden = committed || reason !== undefined;
  Object.assign($('run'), { hidden: !kind.runUrlPrefix, href: kind.runUrlPrefix + encodeURIComponent(id) });
  showResolveForm(kind, state);
}

function waitingItem({ kind, detail, since, ...ref }) {
  const askAgain = h('button', {}, 'Ask again now');
  askAgain.addEventListener('click', () => act('deliver', { step: ref.step, item: ref.item }));
  return h(
    'li',
    { className: 'row' },
    h('span', {}, h('strong', {}, nameOf(ref)), ' waits since ', time(since), ` for ${detail}`),
    kind === 'pending' && askAgain,
  );
}

async function act(action, body) {
  const target = shown;
  say($('refusal'));
  try {
    const state = await call('POST', `${pathOf(target.kind, target.id)}/${action}`, body);
    if (!isShown(target)) return;
    show(target.kind, state);
    // The button that was pressed may be gone now.
    $('title').focus();
  } catch (error) {
    if (isShown(target)) say($('refusal'), error.message);
  }
}

export function setUpActions(info) {
  for (const action of ['retry', 'hold'])
    $(action).addEventListener('click', () => act(action, { by: typedName() }));
  $('cancel').addEventListener(
    'click',
    () => confirm(`Cancel ${shown.kind.noun} ${shown.id}?`) && act('cancel'),
  );
  setUpResolveForm(info, (resolution) => act('resolve', resolution));
}
