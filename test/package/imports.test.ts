import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

const eslint = new ESLint();

test.each([
  ['src/shop/demo.ts', '../saga/app/index.js', undefined],
  ['src/shop/demo.ts', '../saga/model/call.js', 'only what any user can'],
  ['src/api.ts', './saga/app/stack.js', 'only what any user can'],
  ['src/saga/app/run.ts', '../../shop/app.js', 'nothing of the shop'],
  ['src/saga/model/call.ts', '../client/index.js', 'one way'],
])('what the linter says when %s imports %s', async (filePath, path, complaint) => {
  for (const code of [`import '${path}';`, `await import('${path}');`]) {
    const [{ messages }] = await eslint.lintText(code, { filePath });
    expect(messages.map(({ message }) => message)).toEqual(
      complaint ? [expect.stringContaining(complaint)] : [],
    );
  }
});
