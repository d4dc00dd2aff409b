import { execa } from 'execa';
import { expect, test } from 'vitest';

test('the types accept and refuse what types.test-d.ts says', async () => {
  const options =
    '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node';
  const { stdout, exitCode } = await execa('tsc', [...options.split(' '), 'test/package/types.test-d.ts'], {
    preferLocal: true,
    reject: false,
  });
  expect([stdout, exitCode]).toEqual(['', 0]);
});
