import { call } from './api.js';
import { $, badge, draw, h, linkTo, time } from './dom.js';

const PAGE = 15;

const row = ({ id, status, since, startedAt }) =>
  h('li', {}, h('a', { href: linkTo(id) }, h('strong', {}, id), badge(status), time(since ?? startedAt)));

/** Returns the function that refreshes the list. */
function orderList(name, status, whenEmpty) {
  let pages = 1;
  async function refresh() {
    const [orders, shown] = [[], status()];
    let cursor = '';
    for (let page = 0; page < pages && cursor !== null; page++) {
      const answer = await call(
        'GET',
        `/orders?${new URLSearchParams({ status: shown, cursor, limit: PAGE })}`,
      );
      orders.push(...answer.orders);
      cursor = answer.next;
    }
    if (shown !== status()) return;
    draw($(name), orders, () =>
      orders.length > 0 ? orders.map(row) : [h('li', { className: 'quiet' }, whenEmpty)],
    );
    $(`more-${name}`).hidden = cursor === null;
  }
  $(`more-${name}`).addEventListener('click', () => (pages++, refresh()));
  return refresh;
}

const attention = orderList('attention', () => 'needs_attention', 'Nothing waits for you.');
const recent = orderList('recent', () => $('filter').value, 'No orders.');
$('filter').addEventListener('change', recent);

export const refreshLists = () => Promise.all([attention(), recent()]);
