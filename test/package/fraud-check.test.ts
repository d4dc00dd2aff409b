import { cp, readFile, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { freePorts } from '../support/orders.js';
import { root, startProgram } from '../support/program.js';
import { anOrder, apiAt, scratchFolder, story, toVidin } from '../support/shop.js';
import { until } from '../support/until.js';

test("the manual's fraud check touches three files, compiles and works", async ({ onTestFinished }) => {
  const cwd = await scratchFolder(onTestFinished);
  for (const name of ['src', 'package.json', 'tsconfig.json'])
    await cp(join(root, name), join(cwd, name), { recursive: true });
  await symlink(join(root, 'node_modules'), join(cwd, 'node_modules'));
  const run = execa({ cwd, preferLocal: true });
  const [, patch] = /## Add a fraud check[^]*?```diff\n([^]*?)```/.exec(
    await readFile('docs/services.md', 'utf8'),
  );
  expect(patch.match(/^\+\+\+ /gm)).toHaveLength(3);
  await run({ input: patch })`git apply --recount --unidiff-zero`;
  await run`tsc --noEmit`;

  const env = await freePorts();
  const program = await startProgram(['npm', 'start'], env, cwd);
  onTestFinished(() => program.stop());
  const api = apiAt(`http://127.0.0.1:${env.PORT}`);
  expect(story(await api.run(anOrder({ email: 'fraud@example.com' })))).toBe('✗ screen');
  expect(story(await api.run(anOrder({ email: 'ana@example.com', ...toVidin })))).toMatch(
    /^✓ screen, ✓ charge, .*↩ charge$/,
  );
  await until(async () => (await api.listed('cancelled')).length === 2);
  const { stdout } = await run({ env })`npm run --silent saga -- reconcile --json`;
  expect(JSON.parse(stdout)).toMatchObject({ checked: 2, findings: [] });
});
