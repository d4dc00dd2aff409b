import { cp, mkdtemp, readdir, readFile, symlink } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { execa } from 'execa';
import Database from 'libsql';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { executablePath, launchBrowser, openPage } from '../browser/browser.js';
import { press, region, search, sees } from '../browser/operators.js';
import { needs } from '../support/needs.js';
import { freePorts } from '../support/orders.js';
import { findPostgres, startPostgres } from '../support/postgres.js';
import { cleanEnv, root, startProgram } from '../support/program.js';
import { apiAt, scratchFolder, story } from '../support/shop.js';
import { until } from '../support/until.js';

const names = [
  'insurance-claim',
  'trip',
  'provisioning',
  'careless-provider',
  'choreography',
  'two-phase-commit',
];
const examples = join(root, 'examples');
const scratch = await scratchFolder(afterAll);
const user = await mkdtemp(join(scratch, 'user-'));
const sagaCommand = join(user, 'node_modules/.bin/saga');

const manifestOf = async (name) => JSON.parse(await readFile(join(examples, name, 'package.json'), 'utf8'));
const filter = (path) => !['node_modules', 'dist', '.git', '.data'].includes(basename(path));
const runIn = (cwd, env = {}) =>
  execa({ cwd, env: { ...cleanEnv, ...env }, extendEnv: false, preferLocal: true, timeout: 180_000 });

beforeAll(async () => {
  // From a copy, because packing builds anew, and other tests may be using dist/ meanwhile.
  const source = join(scratch, 'source');
  await cp(root, source, { recursive: true, filter });
  await symlink(join(root, 'node_modules'), join(source, 'node_modules'));
  const { stdout } = await execa({ cwd: source })`npm pack --silent --pack-destination ${scratch}`;

  const manifests = await Promise.all(['.', ...names].map(manifestOf));
  const wanted = manifests.flatMap(({ dependencies, devDependencies }) =>
    Object.entries({ ...dependencies, ...devDependencies }).map((pair) => pair.join('@')),
  );
  const packages = [join(scratch, stdout.split('\n').at(-1)), ...new Set(wanted)];
  await execa`npm install --prefix ${user} ${packages} typescript@6 @types/node@20`;
}, 900_000);

/** A copy below the one installation, with no other example beside it. */
async function copyOf(name) {
  const folder = join(await mkdtemp(join(user, 'copy-')), 'example');
  await cp(join(examples, name), folder, { recursive: true, filter });
  return folder;
}

async function sourcesIn(folder) {
  const paths = await readdir(folder, { recursive: true });
  return paths.filter((path) => path.endsWith('.ts') && path.split('/').every(filter));
}

/** `saga start` in a copy, as its `npm start` runs it. */
async function start(name) {
  expect((await manifestOf(name)).scripts.start).toBe('saga start');
  const [folder, ports] = [await copyOf(name), await freePorts()];
  const program = await startProgram([sagaCommand, 'start'], ports, folder);
  onTestFinished(() => program.stop());
  const api = apiAt(`http://127.0.0.1:${ports.PORT}`);
  const get = async (path) => (await api.call('GET', path)).body;
  return {
    ...{ ...api, folder, ports, program, get },
    finished: (path) =>
      until(
        () => get(path),
        (state) => state.finished,
      ),
    saga: async (...args) => (await runIn(folder, ports)(sagaCommand, args)).stdout,
  };
}

// The shared installation would hide a package that an example forgot to name.
test.for(names)('%s imports only its own files and the packages that it names', async (name) => {
  const folder = join(examples, name);
  const { type, dependencies = {} } = await manifestOf(name);
  const isNamed = (path) => /^(node:|temporal-saga\/)/.test(path) || path in dependencies;
  const isInside = (path) => path.startsWith('.') && !relative(folder, join(folder, path)).startsWith('..');
  const code = await Promise.all(
    (await sourcesIn(folder)).map((file) => readFile(join(folder, file), 'utf8')),
  );
  const imported = [...code.join('\n').matchAll(/\b(?:from|import)[ (]'([^']+)'/g)].map(([, path]) => path);

  expect(type).toBe('module');
  expect(dependencies).not.toHaveProperty('temporal-saga');
  expect(imported).not.toEqual([]);
  expect(imported.filter((path) => !isNamed(path) && !isInside(path))).toEqual([]);
});

test('the examples are strictly typed', async () => {
  const folder = await copyOf('.');
  const files = await sourcesIn(folder);
  await runIn(
    folder,
  )`tsc --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node ${files}`;
});

test.for([
  [
    'insurance-claim',
    'story',
    /Waiting: approval.*S-4711: cancelled.*↩ hotel[^\n]*"fee":"20 €".*↩ car +undo +done +2 /s,
  ],
  ['trip', 'story', /all-is-well: confirmed.*no-room: cancelled.*no-card: cancelled/s],
  [
    'provisioning',
    'story',
    /all-is-well: confirmed.*network: confirmed.*over-budget: cancelled.*↩ dns.*↩ server.*↩ network.*↩ firewall.*↩ subnet/s,
  ],
  [
    'careless-provider',
    'story',
    /answered: cancelled.*answer-lost: cancelled.*request-lost: needs_attention/s,
  ],
  [
    'choreography',
    'start',
    /1041: .*OrderConfirmed.*1042: .*StockMissing.*1043: .*StockReleased.*OrderCancelled/s,
  ],
] as const)('a copy of %s tells its story', async ([name, script, expected]) => {
  expect((await runIn(await copyOf(name))`npm run ${script}`).stdout).toMatch(expected);
});

test.runIf(needs('PostgreSQL', await findPostgres()))(
  'a copy of two-phase-commit tells its story',
  async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.stop);
    const { stdout } = await runIn(await copyOf('two-phase-commit'), {
      POSTGRES_URL: postgres.url,
    })`npm start`;

    expect(stdout).toMatch(/both-vote-yes: confirmed.*the-ledger-votes-no: cancelled/s);
    for (const database of ['payouts', 'ledger'])
      expect(stdout).toContain(`${database}: [{"payout":"payout-both-vote-yes","amount":500}]`);
  },
);

test.for([
  ['insurance-claim', '/claims', { decideWithinMs: 1 }, '✓ car, ✓ hotel, ✗ approval, ↩ hotel, ↩ car'],
  ['trip', '/trips', {}, '✓ card'],
  ['careless-provider', '/purchases', {}, '? pay, ↩ pay'],
] as const)(
  'a copy of %s is an app that takes the input which it suggests',
  async ([name, path, more, ending]) => {
    const app = await start(name);
    const [, suggested] = await until(() => /-d '(.*)'/.exec(app.program.output));
    const input = { ...JSON.parse(suggested), ...more };
    await app.call('POST', path, input);
    expect(story(await app.finished(`${path}/${input.id}`)).slice(-ending.length)).toBe(ending);
  },
);

test('a copy of provisioning is an app that, with its DNS worker, takes the input which it suggests', async () => {
  const app = await start('provisioning');
  const [command, file] = (await manifestOf('provisioning')).scripts.dns.split(' ');
  const dns = await startProgram([join(user, 'node_modules/.bin', command), file], app.ports, app.folder);
  onTestFinished(() => dns.stop());
  const [, suggested] = await until(() => /-d '(.*)'/.exec(app.program.output));
  await app.call('POST', '/sites', { ...JSON.parse(suggested), imageBlocks: 2 });

  expect(story(await app.finished('/sites/blog'))).toBe('✓ network, ✓ server, ✓ dns, ✓ billing');
  expect((await app.finished('/networks/site-blog:network')).status).toBe('confirmed');
  expect((await app.saga('reconcile')).split('\n')).toEqual([
    'Differences: 0. Sites compared: 1. Not finished, so skipped: 0.',
    'Differences: 0. Networks compared: 1. Not finished, so skipped: 0.',
  ]);
});

test.runIf(needs('Chromium', executablePath))(
  'the claim and the trip run in one app, the claim is approved in a console with no word about orders, and the books agree',
  async () => {
    const app = await start('.');
    const waiting = async () => (await app.get('/claims?waiting=true')).claims.map(({ id }) => id);
    const books = (...providers) =>
      providers.map((name) => {
        const db = new Database(join(app.folder, '.data', `${name}.db`));
        const rows = db.prepare('select action, key from books').all();
        db.close();
        return rows.map(({ action, key }) => `${action} ${key}`);
      });

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, troubles } = await openPage(browser);
    async function shows(text) {
      await sees(page, text);
      // The markup has the labels for screen readers too.
      expect(await page.content()).not.toMatch(/\border/i);
    }
    await page.goto(app.url);
    await shows('There are no claims yet.');

    await app.call('POST', '/claims', { id: 'S-4711', policy: 'P-2209' });
    await app.call('POST', '/trips', { id: 'T-1' });
    expect((await app.finished('/trips/T-1')).status).toBe('confirmed');
    await expect.poll(waiting).toEqual(['S-4711']);
    expect(books('post')).toEqual([[]]);

    await region(page, 'Waiting').getByRole('link', { name: 'S-4711' }).waitFor();
    await shows('Nothing waits for you.');
    await region(page, 'Waiting').getByRole('link', { name: 'See all' }).click();
    await shows('Refresh');
    await search(page, '471');
    await shows('S-4711');
    await page.getByRole('link', { name: 'S-4711' }).click();
    await shows('Holder of policy P-2209');
    await press(page, 'Cancel claim');
    await shows('“Cancel hotel” and “Cancel rental car” will run');
    await press(page, 'Never mind', 'Decide');
    await shows('The claim goes on.');
    await page.getByRole('radio', { name: 'Approve' }).check();
    await page.getByLabel('Your name').fill('adjuster');
    await page.getByLabel('Why').fill('covered');
    await press(page, 'Record the decision');
    await shows('This claim has committed, and can no longer be cancelled. Nothing is left to do.');
    expect(troubles).toEqual([]);

    const claim = await app.finished('/claims/S-4711');
    expect(story(claim)).toBe('✓ car, ✓ hotel, ✓ approval, ✓ letter');
    expect(claim.log[2].result).toMatchObject({ by: 'adjuster', note: 'covered' });
    await expect.poll(waiting).toEqual([]);
    expect(books('rental', 'hotel', 'post', 'airline', 'our-hotel', 'bank')).toEqual([
      ['do claim-S-4711:car'],
      ['do claim-S-4711:hotel'],
      ['do claim-S-4711:letter'],
      ['do trip-T-1:flight'],
      ['do trip-T-1:room'],
      ['do trip-T-1:card'],
    ]);
    expect((await app.saga('reconcile')).split('\n')).toEqual([
      'Differences: 0. Claims compared: 1. Not finished, so skipped: 0.',
      'Differences: 0. Trips compared: 1. Not finished, so skipped: 0.',
    ]);
  },
);
