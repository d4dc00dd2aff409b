import { call } from './api.js';
import { $, badge, draw, h, linkTo, time } from './dom.js';

const PAGE = 15;

const row = (kind, { id, status, waiting, since, startedAt }) =>
  h(
    'li',
    {},
    h(
      'a',
      { href: linkTo(kind, id) },
      h('strong', {}, id),
      badge(waiting && status === 'pending' ? 'waiting' : status),
      time(since ?? startedAt),
    ),
  );

/** Returns the function that refreshes the list for a kind of saga. */
function sagaList(name, filter, whenEmpty) {
  let [pages, wanted] = [1, undefined];
  async function refresh(kind = wanted) {
    wanted = kind;
    const [rows, shown] = [[], filter()];
    let cursor = '';
    for (let page = 0; page < pages && cursor !== null; page++) {
      const answer = await call(
        'GET',
        `${kind.path}?${shown}&${new URLSearchParams({ cursor, limit: PAGE })}`,
      );
      rows.push(...answer[kind.listKey]);
      cursor = answer.next;
    }
    if (shown !== filter() || kind !== wanted) return;
    draw($(name), [kind.name, rows], () =>
      rows.length > 0
        ? rows.map((saga) => row(kind, saga))
        : [h('li', { className: 'quiet' }, whenEmpty(kind))],
    );
    $(`more-${name}`).hidden = cursor === null;
    if (name === 'waiting') $('decisions').hidden = rows.length === 0;
  }
  $(`more-${name}`).addEventListener('click', () => (pages++, refresh()));
  return refresh;
}

const attention = sagaList(
  'attention',
  () => 'status=needs_attention',
  () => 'Nothing waits for you.',
);
const waiting = sagaList(
  'waiting',
  () => 'waiting=true',
  () => '',
);
const recent = sagaList(
  'recent',
  () => `status=${$('filter').value}`,
  ({ nouns }) => `No ${nouns}.`,
);
$('filter').addEventListener('change', () => recent());

export const refreshLists = (kind) => Promise.all([attention(kind), waiting(kind), recent(kind)]);
