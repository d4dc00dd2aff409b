// Compiles src/ into dist/, bundles the console, and prebuilds the shop's workflow bundles. `npm run typecheck` checks the types.
import { chmod, cp, rm, writeFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { build } from 'esbuild';
import { execa } from 'execa';

await rm('dist', { recursive: true, force: true });
await execa({ preferLocal: true, stdio: 'inherit' })`tsc --noCheck`;
await cp('src', 'dist', { recursive: true, filter: (path) => !/(\.ts|console)$/.test(path) });
await build({
  entryPoints: ['main.tsx', 'docs.ts', 'style.css', 'api-page.css', 'index.html', 'docs.html'].map(
    (name) => `src/saga/console/${name}`,
  ),
  outdir: 'dist/console',
  bundle: true,
  minify: true,
  format: 'esm',
  loader: { '.html': 'copy' },
});
await chmod('dist/cli.js', 0o755);

// Node can `require` the one ES build, but under `module: node16` TypeScript refuses unless the types say CommonJS.
await cp('dist/saga', 'dist/commonjs-types', {
  recursive: true,
  filter: (path) => path.endsWith('.d.ts') || !extname(path),
});
await writeFile('dist/commonjs-types/package.json', '{ "type": "commonjs" }\n');

const [{ prebuild }, { shopApp }] = await Promise.all([
  import('../dist/saga/app/index.js'),
  import('../dist/shop/app.js'),
]);
await prebuild(shopApp({}));
