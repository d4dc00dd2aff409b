import { token } from './api.js';

declare const SwaggerUIBundle: (options: object) => {
  preauthorizeApiKey(scheme: string, token: string): void;
};

const dark = matchMedia('(prefers-color-scheme: dark)');
const follow = () => document.documentElement.classList.toggle('dark-mode', dark.matches);
dark.addEventListener('change', follow);
follow();

const page = SwaggerUIBundle({
  url: 'openapi.json',
  dom_id: '#docs',
  validatorUrl: null,
  tryItOutEnabled: true,
  // Its colours for code have too little contrast.
  syntaxHighlight: false,
  defaultModelsExpandDepth: -1,
  // Whoever is signed in to the console is signed in here.
  onComplete: () => token.get() && page.preauthorizeApiKey('bearer', token.get()!),
});

// Swagger UI leaves some fields without a name, and code that scrolls out of a keyboard's reach.
const missing = [
  ['#servers', 'aria-label', 'Server'],
  ['.examples-select select', 'aria-label', 'Example'],
  ['textarea.body-param__text', 'aria-label', 'Request body'],
  ['pre.microlight, .highlight-code pre, pre.curl', 'tabindex', '0'],
] as const;
new MutationObserver(() => {
  for (const [selector, name, value] of missing)
    for (const element of document.querySelectorAll(selector))
      if (!element.hasAttribute(name)) element.setAttribute(name, value);
}).observe(document.body, { childList: true, subtree: true });
