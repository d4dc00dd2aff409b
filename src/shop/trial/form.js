// Loaded by the console, beside whose modules it is served.
import { call } from '../console/api.js';
import { $, h, linkTo, onSubmit, say } from '../console/dom.js';

const times = { refuse: undefined, fail: 2, stall: 1, lose_reply: 2 };

async function placeOrder({ city, paymentMethod, step, kind, undo }) {
  const id = `try-${Date.now().toString(36)}`;
  if (step) await call('PUT', `/faults/${id}`, { step, kind, times: times[kind] });
  // Refused once, so that it calls a person at once and a retry settles it.
  if (undo) await call('PUT', `/faults/${id}`, { step: undo, action: 'undo', kind: 'refuse', times: 1 });
  await call('POST', '/orders', {
    id,
    items: [{ sku: 'mug', quantity: 2 }],
    amount: 2400,
    currency: 'EUR',
    paymentMethod,
    address: { city },
    email: 'ana@example.com',
    loyaltyCard: 'L-7',
  });
  location.hash = linkTo({ name: 'order' }, id);
}

const select = (label, name, options, selected) =>
  h(
    'label',
    {},
    label,
    h(
      'select',
      { name },
      options.map(([value, text]) => h('option', { value, selected: value === selected }, text)),
    ),
  );

const { steps } = await call('GET', '/trial');
const form = h(
  'form',
  {},
  h('p', { className: 'quiet' }, 'The stand-in services move no money and no goods.'),
  h('label', {}, 'City', h('input', { name: 'city', value: 'Sofia', required: true })),
  select('Payment', 'paymentMethod', [
    ['pm_ok', 'at once'],
    ['pm_slow', 'pending for ten seconds'],
  ]),
  select(
    'The step that goes wrong',
    'step',
    [['', 'none'], ...steps.map(({ step }) => [step, step])],
    'book',
  ),
  select('How', 'kind', [
    ['refuse', 'it is refused'],
    ['fail', 'it fails twice, then works'],
    ['stall', 'it stalls once'],
    ['lose_reply', 'it acts, but loses two replies'],
  ]),
  select('The undo that gets stuck', 'undo', [
    ['', 'none'],
    ...steps.filter(({ undo }) => undo).map(({ step, undo }) => [step, undo]),
  ]),
  h('button', { className: 'primary' }, 'Place order'),
);
onSubmit(form, (fields) => placeOrder(fields).catch((error) => say($('trouble'), error.message)));
$('latest').before(h('details', { className: 'card' }, h('summary', {}, 'Try an order'), form));
