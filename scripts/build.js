// Compiles src/ into dist/, and prebuilds the workflow bundles. `npm run typecheck` checks the types.
import { chmod, copyFile, rm, writeFile } from 'node:fs/promises';
import { execa } from 'execa';

await rm('dist', { recursive: true, force: true });
await execa({ preferLocal: true, stdio: 'inherit' })`tsc --noCheck`;
await copyFile('src/temporal/failure-converter.cjs', 'dist/temporal/failure-converter.cjs');
await chmod('dist/cli.js', 0o755);

const { buildBundle, prebuiltPath } = await import('../dist/temporal/bundle.js');
for (const encrypted of [false, true])
  await writeFile(prebuiltPath(encrypted), (await buildBundle(encrypted)).code);
