// Runs the Python worker and the workflow of docs/existing-activities.md as they are printed.
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import Database from 'libsql';
import { Refusal } from 'temporal-saga/worker';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startExample } from '../examples/worker.js';
import { needs } from '../support/needs.js';
import { root, startProgram } from '../support/program.js';
import { modes, scratchFolder, story } from '../support/shop.js';

const SDK_VERSION = '1.38.0';

/** The Python of a cached virtual environment with Temporal's SDK. Undefined if none can be made. */
async function findPython() {
  const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'temporal-saga');
  const folder = join(cache, `python-temporalio-${SDK_VERSION}`);
  const python = join(folder, 'bin/python');
  const works = async () =>
    !(await execa({ reject: false })`${python} -c ${'import temporalio.worker'}`).failed;
  if (await works()) return python;
  try {
    await mkdir(cache, { recursive: true });
    await execa`python3 -m venv --clear ${folder}`;
    await execa`${python} -m pip install --only-binary :all: temporalio==${SDK_VERSION}`;
    return python;
  } catch (error) {
    console.warn(error.message);
  }
}

const python = await findPython();
const scratch = await scratchFolder(afterAll);

describe.runIf(needs("Python with Temporal's SDK", python))('a Python worker', () => {
  let example;
  beforeAll(async () => {
    const page = await readFile(join(root, 'docs/existing-activities.md'), 'utf8');
    for (const [, name, code] of page.matchAll(/```\w+\n(?:#|\/\/) (\S+\.(?:py|ts))\n([^]*?)```/g))
      await writeFile(join(scratch, name), code);
    await symlink(join(root, 'node_modules'), join(scratch, 'node_modules'));
    await writeFile(join(scratch, 'package.json'), '{ "type": "module" }');

    const pay = async ({ name }) => {
      if (name === 'unpaid') throw new Refusal('declined');
    };
    example = await startExample(join(scratch, 'workflows.ts'), { pay });
    const worker = await startProgram([python, 'worker.py'], { TEMPORAL_ADDRESS: example.address }, scratch);
    return () => worker.stop();
  });
  afterAll(() => example?.stop());

  /** The worker's entries for a saga, such as `do slot: walk-in`. */
  function books(id) {
    const db = new Database(join(scratch, 'books.db'), { timeout: 5000 });
    const rows = db.prepare('select * from books where key like ? order by rowid').all(`${id}:%`);
    db.close();
    return rows.map(({ key, action, what }) => `${action} ${key.slice(id.length + 1)}: ${what}`);
  }

  test('has a workflow that is strictly typed', async () => {
    const run = execa({ cwd: scratch, preferLocal: true, reject: false });
    const checked =
      await run`tsc --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node workflows.ts`;
    expect([checked.stdout, checked.exitCode]).toEqual(['', 0]);
  });

  describe.each(modes)('in %s mode', (mode) => {
    async function run(name, changes = {}) {
      const [id, sagas] = [`${mode}-${name}`, example.sagas('diskWorkflow', { mode })];
      await sagas.start(id, [{ rack: 'free', name, gb: 10, ...changes }]);
      const state = await sagas.wait(id);
      return { ...state, story: story(state), books: books(id) };
    }

    test('does both steps', async () => {
      expect(await run('data')).toMatchObject({
        status: 'confirmed',
        books: ['do slot: walk-in', 'do disk: data, 10 GB'],
      });
    });

    test('undoes both, each under the key of its step', async () => {
      expect(await run('unpaid')).toMatchObject({
        status: 'cancelled',
        books: ['do slot: walk-in', 'do disk: unpaid, 10 GB', 'undo disk: unpaid', 'undo slot: walk-in'],
      });
    });

    test('refuses with the failure type Refusal', async () => {
      expect(await run('no-room', { rack: 'full' })).toMatchObject({
        reason: { step: 'slot', code: 'no_room', detail: 'the rack is full' },
        log: [{ outcome: 'refused', attempts: 1 }],
        books: [],
      });
    });

    test('refuses with an error of its own', async () => {
      expect(await run('huge', { gb: 500 })).toMatchObject({
        reason: { step: 'disk', code: 'QuotaExceeded', detail: 'at most 100 GB' },
        story: '✓ slot, ✗ disk, ↩ slot',
        books: ['do slot: walk-in', 'undo slot: walk-in'],
      });
    });

    test('answers Pending, and gets back what it said when it is asked again', async () => {
      expect(await run('later', { rack: 'busy' })).toMatchObject({
        status: 'confirmed',
        books: ['do slot: ticket-7', 'do disk: later, 10 GB'],
      });
    });
  });
});
