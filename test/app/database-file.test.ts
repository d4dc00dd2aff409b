import { existsSync } from 'node:fs';
import { readdir, readFile, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { createIfAbsent } from '../../src/saga/app/server/database-file.js';
import { embeddedServer } from '../../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../../src/saga/app/server/temporal-server.js';
import { scratchFolder } from '../support/shop.js';
import { until } from '../support/until.js';

const fileIn = async (onStop) => join(await scratchFolder(onStop), 'temporal.db');

/** Starts a server on the file and a run on the server, and returns the ids of all runs. */
async function addRun(file, workflowId) {
  const { address, stop } = await startTemporal({ file, tuning: embeddedServer });
  const connection = await Connection.connect({ address });
  try {
    const { workflow } = new Client({ connection });
    await workflow.start('any', { workflowId, taskQueue: 'nobody' });
    return await until(async () => {
      const ids = [];
      for await (const run of workflow.list()) ids.push(run.workflowId);
      return ids.includes(workflowId) && ids.sort();
    });
  } finally {
    await connection.close().finally(stop);
  }
}

test('a first start that ends among the tables does not spoil the next', async ({ onTestFinished }) => {
  const file = await fileIn(onTestFinished);
  const cutShort = createIfAbsent(file, async (draft) => {
    const database = new Database(draft);
    database.exec('create table namespaces (id)');
    database.close();
    throw new Error('killed');
  });
  await expect(cutShort).rejects.toThrow('killed');

  expect(await addRun(file, 'first')).toEqual(['first']);
  expect(await addRun(file, 'second')).toEqual(['first', 'second']);
  expect((await readdir(dirname(file))).filter((name) => name.includes('draft'))).toEqual([]);
});

test('the log that a deleted file left behind does not get into the new one', async ({ onTestFinished }) => {
  const file = await fileIn(onTestFinished);
  await addRun(file, 'old');
  await rm(file);
  expect(existsSync(`${file}-wal`)).toBe(true);

  expect(await addRun(file, 'new')).toEqual(['new']);
});

test('a link to a disk that is not there stops the start, and stays', async ({ onTestFinished }) => {
  const file = await fileIn(onTestFinished);
  await symlink('unmounted/temporal.db', file);

  await expect(addRun(file, 'any')).rejects.toThrow(file);
  expect(await readlink(file)).toBe('unmounted/temporal.db');
});

test("a file that is not Temporal's is named, and left as it is", async ({ onTestFinished }) => {
  const file = await fileIn(onTestFinished);
  await writeFile(file, 'a letter');

  await expect(addRun(file, 'any')).rejects.toThrow(`${file}: file is not a database`);
  expect(await readFile(file, 'utf8')).toBe('a letter');
});
