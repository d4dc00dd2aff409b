import { cp, mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startTemporal } from '../../src/saga/testing/index.js';
import { cleanEnv, root, startProgram } from '../support/program.js';
import { apiAt, scratchFolder, story } from '../support/shop.js';

const scratch = await scratchFolder(afterAll);
// The one installation is the Nest project's own, since Jest's config names a path in it.
const user = join(scratch, 'user');
const runIn = (cwd) => execa({ cwd, env: cleanEnv, extendEnv: false, preferLocal: true, timeout: 120_000 });

/** A page's code blocks that begin with a file's name. */
async function filesOf(page) {
  const text = await readFile(join(root, 'docs', page), 'utf8');
  return Object.fromEntries(
    [...text.matchAll(/```[jt]s\n\/\/ (\S+\.[jt]s)\n([^]*?)```/g)].map(([, name, code]) => [name, code]),
  );
}
const guide = await filesOf('write-a-saga.md');
const {
  'main.ts': main,
  'mocked.test.ts': mocked,
  'tracing.ts': tracing,
  ...nestFiles
} = await filesOf('your-stack.md');

async function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
}

// What `nest new` of Nest 11 sets, as far as it bears on modules, decorators and types.
const nestOptions = {
  module: 'nodenext',
  moduleResolution: 'nodenext',
  target: 'es2023',
  esModuleInterop: true,
  isolatedModules: true,
  declaration: true,
  emitDecoratorMetadata: true,
  experimentalDecorators: true,
  skipLibCheck: true,
  strictNullChecks: true,
  noImplicitAny: true,
  strictBindCallApply: true,
  outDir: 'dist',
};

beforeAll(async () => {
  // From a copy, because packing builds anew, and other tests may be using dist/ meanwhile.
  const source = join(scratch, 'source');
  const filter = (path) => !['node_modules', 'dist', '.git', '.data'].includes(basename(path));
  await cp(root, source, { recursive: true, filter });
  await symlink(join(root, 'node_modules'), join(source, 'node_modules'));
  const { stdout } = await execa({ cwd: source })`npm pack --silent --pack-destination ${scratch}`;

  await write(user, {
    ...nestFiles,
    'package.json': {},
    'tsconfig.json': { compilerOptions: nestOptions, include: ['src'] },
  });
  const packages = [
    join(scratch, stdout.split('\n').at(-1)),
    ...['common', 'core', 'platform-express', 'testing'].map((name) => `@nestjs/${name}@11`),
    ...[
      '@temporalio/interceptors-opentelemetry',
      '@opentelemetry/resources@1',
      '@opentelemetry/sdk-trace-node@1',
    ],
    ...[
      'typescript@5',
      'ts-node@10',
      '@types/node@20',
      'jest@30',
      '@types/jest@30',
      'ts-jest@29',
      '@swc/jest',
    ],
  ];
  await execa({ cwd: user })`npm install --no-audit --no-fund ${packages}`;
}, 900_000);

const { exports } = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'));
const entries = Object.keys(exports).filter((entry) => entry !== './package.json');

test.for([
  ['commonjs', 'node', ['ts-node', 'main.ts']],
  ['node16', 'node16', ['node', 'lib/main.js']],
  ['nodenext', 'nodenext', ['node', 'lib/main.js']],
] as const)(
  'with module %s and resolution %s, every entry point compiles and loads, and the saga runs',
  async ([module, moduleResolution, [program, file]]) => {
    const folder = join(user, module);
    const compilerOptions = { module, moduleResolution, target: 'es2022', types: ['node'], outDir: 'lib' };
    await write(folder, {
      'package.json': {},
      'tsconfig.json': {
        compilerOptions: { ...compilerOptions, strict: true, esModuleInterop: true, skipLibCheck: true },
      },
      'activities.ts': guide['activities.ts'],
      'workflows.ts': guide['workflows.ts'],
      'main.ts': main,
      'entries.ts': entries
        .map((entry, index) => `export * as entry${index} from '${join('temporal-saga', entry)}';`)
        .join('\n'),
    });
    const run = runIn(folder);
    await run`tsc`;
    await run`node lib/entries.js`;
    expect((await run(program, [file])).stdout).toBe('cancelled');
  },
);

/** Runs the last of `files` in a CommonJS project that has the guide's saga, and returns what it prints. */
async function runBesideTheGuide(name, files) {
  const folder = join(user, name);
  const compilerOptions = {
    module: 'node16',
    target: 'es2022',
    types: ['node'],
    strict: true,
    skipLibCheck: true,
  };
  await write(folder, {
    'package.json': {},
    'tsconfig.json': { compilerOptions },
    'activities.ts': guide['activities.ts'],
    'workflows.ts': guide['workflows.ts'],
    ...files,
  });
  return (await runIn(folder)`ts-node ${Object.keys(files).at(-1)}`).stdout;
}

test('the test with mocked activities passes', async () => {
  expect(await runBesideTheGuide('mocked', { 'mocked.test.ts': mocked })).toMatch(/pass 1\n. fail 0/);
});

test('with the tracing plugin, a span names the refused step', async () => {
  const traced = `import { tracing } from './tracing';\n${main.replace('[sagaPlugin()]', '[sagaPlugin(), tracing]')}`;
  expect(await runBesideTheGuide('traced', { 'tracing.ts': tracing, 'main.ts': traced })).toMatch(
    /'saga.step': 'pay',\s+'saga.action': 'do',\s+'saga.outcome': 'refused',\s+'saga.code': 'declined'/,
  );
});

test('the kit needs neither the types nor the code of Kysely', async () => {
  const folder = join(user, 'kit');
  await write(folder, {
    'kit.ts': `
      import Database from 'libsql';
      import { createKeyTable, withQuestionMarks } from 'temporal-saga/service';
      const sqlite = new Database(':memory:');
      void createKeyTable(withQuestionMarks((text, values) => sqlite.prepare(text).all(values)))
        .then(() => console.log('made'));`,
    'no-kysely.mjs': `export const resolve = (name, context, next) => next(name === 'kysely' ? 'absent' : name, context);`,
  });
  const run = runIn(folder);
  const { stdout: files } =
    await run`tsc --strict --skipLibCheck --module node16 --target es2022 --types node --listFiles kit.ts`;
  expect(files).toContain('/service/promises.d.ts');
  expect(files).not.toContain('/kysely/');
  // Hooks see only what is imported.
  const script = "await import('temporal-saga/service'); await import('./kit.js')";
  expect((await run`node --loader ./no-kysely.mjs --input-type=module -e ${script}`).stdout).toBe('made');
});

test('the Nest app compiles, runs sagas for its controller, and stops on SIGTERM', async () => {
  await runIn(user)`tsc`;
  const [server, PORT] = [await startTemporal(), await getPort()];
  onTestFinished(server.stop);
  const app = await startProgram(['node', 'dist/main.js'], { PORT, TEMPORAL_ADDRESS: server.address }, user);
  onTestFinished(() => app.stop('SIGKILL'));

  const api = apiAt(`http://127.0.0.1:${PORT}`);
  const buy = async (id, price) => story((await api.call('PUT', `/tickets/${id}`, { price })).body);
  expect([await buy(1, 50), await buy(2, 250)]).toEqual(['✓ seat, ✓ pay', '✓ seat, ✗ pay, ↩ seat']);
  await app.stop();
  expect(app.output).toContain("state: 'STOPPED'");
});

test("the Nest app's test passes under Jest", async () => {
  const { stderr } = await runIn(user)`jest --cacheDirectory ${join(scratch, 'jest')}`;
  expect(stderr).toMatch(/Tests: +1 passed, 1 total/);
});
