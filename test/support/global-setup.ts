import '../examples/link.js';
import { readdirSync, statSync } from 'node:fs';
import { execa } from 'execa';
import { findTemporalCli } from '../../src/saga/app/server/temporal-cli.js';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function isBuilt() {
  const sources = readdirSync('src', { recursive: true }).map((path) => `src/${path}`);
  // The build writes this file last.
  const builtAt = changedAt('dist/workflow-bundle.encrypted.js');
  return ['src', 'scripts/build.js', 'package-lock.json', 'tsconfig.json', ...sources].every(
    (path) => changedAt(path) < builtAt,
  );
}

/** Tests run the built program, as users do. */
export default async function setUp() {
  await Promise.all([isBuilt() || execa`node scripts/build.js`, findTemporalCli()]);
}
