export const $ = (id) => document.getElementById(id);

/** Strings among `children` become text, never markup. */
export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

const drawn = new WeakMap();

/** Redraws only when `data` has changed, and keeps the keyboard's place on a link. */
export function draw(element, data, children) {
  if (drawn.get(element) === JSON.stringify(data)) return;
  drawn.set(element, JSON.stringify(data));
  const focused = element.contains(document.activeElement) && document.activeElement.href;
  element.replaceChildren(...children());
  if (focused) [...element.querySelectorAll('a')].find(({ href }) => href === focused)?.focus();
}

export function say(element, message = '') {
  if (element.textContent !== message) element.textContent = message;
  element.hidden = !message;
}

export const badge = (status) => h('span', { className: `badge ${status}` }, status.replace('_', ' '));

export const time = (iso) =>
  h(
    'time',
    { dateTime: iso },
    new Date(iso).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' }),
  );

export const linkTo = (kind, id = '') => `#${new URLSearchParams({ [kind.name]: id })}`;

export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

export function onSubmit(form, handle) {
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    handle(Object.fromEntries(new FormData(form)));
  });
}
