import { existsSync } from 'node:fs';
import { cp, readdir, readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { SetupError } from '../model/setup-error.js';
import { CONFIG_NAMES } from './config-file.js';

const template = fileURLToPath(new URL('../../../template', import.meta.url));
const scripts = { start: 'saga start', test: 'jiti saga.test.ts' };

/** Writes a small saga into the current folder, and returns what to tell its owner. It overwrites nothing. */
export async function init() {
  const files = await readdir(template);
  const taken = [...new Set([...files, ...CONFIG_NAMES])].filter((name) => existsSync(name));
  if (taken.length > 0)
    throw new SetupError(`This folder has ${taken.join(', ')} already, so nothing was written`);
  const read = (name: string) => (existsSync(name) ? readFile(name, 'utf8') : '');
  const [manifest, ignored] = [JSON.parse((await read('package.json')) || '{}'), await read('.gitignore')];
  const hasCode = (await readdir('.', { withFileTypes: true })).some((entry) =>
    entry.isDirectory() ? !/^(\.|node_modules$)/.test(entry.name) : /\.[jt]sx?$/.test(entry.name),
  );
  await cp(template, '.', { recursive: true });

  // `npm init` leaves a test script that only fails.
  if (/no test specified/.test(manifest.scripts?.test ?? '')) delete manifest.scripts.test;
  // A package with no code of its own yet becomes a module one. To change any other's type would break it.
  if (!hasCode) manifest.type = 'module';
  manifest.scripts = { ...scripts, ...manifest.scripts };
  await writeFile('package.json', `${JSON.stringify(manifest, null, 2)}\n`);
  if (!/^\/?\.data\/?$/m.test(ignored))
    await writeFile(
      '.gitignore',
      `${ignored.trimEnd()}\n${ignored ? '' : 'node_modules\n'}.data\n`.trimStart(),
    );

  const text = `Wrote ${files.join(', ')}.

  npx ${scripts.start.padEnd(20)}runs the saga, with Temporal, its API and its console
  npx ${scripts.test.padEnd(20)}puts it through every fault`;
  return { files, text };
}
