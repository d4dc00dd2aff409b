import { $, draw, h, onSubmit, say } from './dom.js';
import { nameOf } from './timeline.js';

const form = $('resolve');
let [state, kind] = [];

const choices = () => [
  ...state.waiting.filter(({ kind }) => kind === 'approval' || kind === 'event'),
  ...state.open.filter(({ step }) => step !== 'workflow'),
];
const chosen = () => choices()[form.step.selectedIndex];

/** The answers that the chosen step takes. None where it only has to be settled. */
function answers({ kind: wait, action }) {
  if (wait === 'approval') return { done: 'approve', refused: 'deny' };
  if (wait === 'event') return { done: 'it has happened', refused: 'it will not happen' };
  if (state.committed || action !== 'do') return {};
  const done = state.reason
    ? `yes: it is then undone with the rest of the ${kind.noun}`
    : `yes: go on with the ${kind.noun}`;
  return { done, refused: `no: undo the ${kind.noun}` };
}

function showChosen() {
  const choice = chosen();
  const isDecision = choice.kind !== undefined;
  say($('resolve-title'), isDecision ? 'Your decision' : 'Settled by hand?');
  say(
    $('resolve-hint'),
    isDecision
      ? `It waits for ${choice.detail}.`
      : `Hold the ${kind.noun} before you settle anything by hand, so that it is not done twice.`,
  );
  say($('question'), isDecision ? 'Decision' : 'Did the step take effect?');
  say($('note'), isDecision ? 'Why' : 'What you did');
  say($('submit'), isDecision ? 'Decide' : 'Resolve');
  const options = Object.entries(answers(choice));
  // Redrawn, and so cleared, whenever an answer would no longer mean what the clerk read.
  draw(form.outcome, [kind.name, state.id, nameOf(choice), options], () =>
    [['', ''], ...options].map(([value, text]) => h('option', { value }, text)),
  );
  $('outcome').hidden = form.outcome.disabled = options.length === 0;
  $('result').hidden = form.result.disabled = choice.action !== 'do';
}

export function showResolveForm(shownKind, shownState) {
  const before = state?.id === shownState.id && kind === shownKind ? form.step.value : undefined;
  [kind, state] = [shownKind, shownState];
  const names = choices().map(nameOf);
  form.hidden = names.length === 0;
  draw(form.step, names, () => names.map((name) => h('option', { selected: name === before }, name)));
  if (form.step.value !== before) form.note.value = form.result.value = '';
  if (!form.hidden) showChosen();
}

/** With a sign-in that knows the user, there is no name to type. */
export function setUpResolveForm({ user }, resolve) {
  $('by').hidden = form.by.disabled = user !== undefined;
  form.step.addEventListener('change', showChosen);
  onSubmit(form, ({ result, ...fields }) => {
    const { step, item } = chosen();
    try {
      resolve({
        ...fields,
        step,
        item,
        result: result ? JSON.parse(result) : undefined,
        thenUndo: state.reason !== undefined,
      });
    } catch {
      say($('refusal'), 'The result must be JSON, such as { "id": "7" }.');
    }
  });
}

export const typedName = () => form.by.value.trim() || undefined;
