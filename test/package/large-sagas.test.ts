// Runs the workflow of docs/large-sagas.md as it is printed.
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Context } from '@temporalio/activity';
import { runSagaOnce } from 'temporal-saga/testing';
import { expect, test } from 'vitest';
import { root } from '../support/program.js';
import { scratchFolder } from '../support/shop.js';

test("the page's payroll pays 600 people in six activities", async ({ onTestFinished }) => {
  const folder = await scratchFolder(onTestFinished);
  const page = await readFile(join(root, 'docs/large-sagas.md'), 'utf8');
  await writeFile(join(folder, 'workflows.ts'), /```ts\n\/\/ workflows.ts\n([^]*?)```/.exec(page)[1]);
  await mkdir(join(folder, 'node_modules'));
  await symlink(root, join(folder, 'node_modules/temporal-saga'));
  await symlink(join(root, 'node_modules/@temporalio'), join(folder, 'node_modules/@temporalio'));

  const paid = new Map();
  const { status } = await runSagaOnce({
    workflowsPath: join(folder, 'workflows.ts'),
    workflowType: 'payrollWorkflow',
    args: [Array.from({ length: 600 }, (_, id) => ({ id: `${id}`, cents: 100 }))],
    activities: { pay: async ({ id }) => void paid.set(id, Context.current().info.activityId) },
  });
  expect([status, paid.size, new Set(paid.values()).size]).toEqual(['confirmed', 600, 6]);
});
