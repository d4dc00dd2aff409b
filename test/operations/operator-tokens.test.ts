import { expect, test } from 'vitest';
import { loadSettings } from '../../src/saga/app/index.js';

test('OPERATOR_TOKENS takes spaces, a last comma, any name, and a colon in a token', () => {
  expect(loadSettings({ OPERATOR_TOKENS: ' night shift : a:b , касиер:c,' }).OPERATOR_TOKENS).toEqual({
    'night shift': 'a:b',
    касиер: 'c',
  });
});

test.for([
  ['no name', 'secret-1', 'must be name:token pairs'],
  ['an empty name', ':secret-1', 'must be name:token pairs'],
  ['a blank name', 'clerk:secret-1, :secret-2', 'must be name:token pairs'],
  ['no token', 'clerk:secret-1,supervisor:', 'must be name:token pairs'],
  ['no pair', ',', 'must be name:token pairs'],
  ['a space for a comma', 'clerk:secret-1 supervisor:secret-2', 'must be printable ASCII without spaces'],
  ['Cyrillic letters in a token', 'clerk:secret-ж', 'must be printable ASCII without spaces'],
  ['a name twice', 'clerk:secret-1,clerk:secret-2', 'a name and a token of their own'],
  ['a token twice', 'clerk:secret-1,supervisor:secret-1', 'a name and a token of their own'],
  ["the programs' token", 'clerk:secret-of-the-shop', 'must differ from API_TOKEN'],
  ['the shared token', 'clerk:secret-of-all', 'must differ from'],
])('OPERATOR_TOKENS with %s is refused, and no token is shown', ([, OPERATOR_TOKENS, message]) => {
  const load = () =>
    loadSettings({ OPERATOR_TOKENS, API_TOKEN: 'secret-of-the-shop', OPERATOR_TOKEN: 'secret-of-all' });
  expect(load).toThrow(new RegExp(`^OPERATOR_TOKENS.*${message}`));
  expect(load).not.toThrow('secret');
});
