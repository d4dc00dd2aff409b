import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Each folder of the library may import only those before it. */
const layers = [
  'model',
  'workflow',
  'service',
  'history',
  'client',
  'worker',
  'http',
  'stripe',
  'app',
  'cli',
  'testing',
];
const entryPoints = [
  'workflow',
  'service',
  'client',
  'worker',
  'http',
  'stripe',
  'stripe/workflow',
  'app',
  'cli',
  'testing',
];

// The first rule does not see `import()`. A selector's regular expression cannot hold a slash.
const forbid = (files, ...patterns) => ({
  files,
  rules: {
    'no-restricted-imports': ['error', { patterns }],
    'no-restricted-syntax': [
      'error',
      ...patterns.map(({ regex, message }) => ({
        selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2f')}/]`,
        message,
      })),
    ],
  },
});

const libraryRules = layers.map((layer, index) =>
  forbid(
    [`src/saga/${layer}/**`],
    {
      regex: `^(\\.\\./)+(${[...layers.slice(index + 1), 'console'].join('|')})/`,
      message: 'Imports run one way.',
    },
    {
      regex: '^(\\.\\./)+(shop|activities|workflows|services)/',
      message: 'The library knows nothing of the shop.',
    },
  ),
);

const shopRule = forbid(['src/*.ts', 'src/{shop,activities,workflows,services}/**'], {
  regex: `/saga/(?!(${entryPoints.join('|')})/index\\.js$)`,
  message: 'The shop imports only what any user can.',
});

export default defineConfig(
  { ignores: ['**/dist', '**/.data'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  { files: ['src/saga/console/**'], languageOptions: { globals: globals.browser } },
  {
    files: ['src/**/*.{ts,tsx}'],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/no-floating-promises': 'error' },
  },
  libraryRules,
  shopRule,
);
