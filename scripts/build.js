// Compiles src/ into dist/, and prebuilds the shop's workflow bundles. `npm run typecheck` checks the types.
import { chmod, cp, rm } from 'node:fs/promises';
import { execa } from 'execa';

await rm('dist', { recursive: true, force: true });
await execa({ preferLocal: true, stdio: 'inherit' })`tsc --noCheck`;
await cp('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') });
await chmod('dist/cli.js', 0o755);

const [{ prebuild }, { shopApp }] = await Promise.all([
  import('../dist/saga/app/index.js'),
  import('../dist/shop/app.js'),
]);
await prebuild(shopApp({}));
