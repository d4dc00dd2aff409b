import { randomBytes } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { defineSearchAttributeKey } from '@temporalio/common';
import { execa } from 'execa';
import express from 'express';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { freePorts } from '../../src/saga/app/index.js';
import { shutdownSteps } from '../../src/saga/app/process.js';
import { reconcile, SagaClient, withEncryption } from '../../src/saga/client/index.js';
import { listen, sagaRouter } from '../../src/saga/http/index.js';
import { executablePath, launchBrowser, openPage } from '../browser/browser.js';
import { press, region, sees } from '../browser/operators.js';
import { needs } from '../support/needs.js';
import { cleanEnv, root, startProgram } from '../support/program.js';
import { apiAt, scratchFolder } from '../support/shop.js';
import { until } from '../support/until.js';
import { startWire } from '../support/wire.js';

const { onStop, stop } = shutdownSteps();
afterAll(stop);

const [folder, cli, key] = [join(root, 'test/app/desk'), join(root, 'dist/cli.js'), randomBytes(32)];
const wire = await startWire({});
onStop(wire.close);
const env = {
  ...(await freePorts()),
  DATA_DIR: await scratchFolder(onStop),
  ALERT_WEBHOOK_URL: `${wire.url}/alerts`,
  WEBHOOK_SECRET: randomBytes(24).toString('base64'),
  ENCRYPTION_KEYS: `k:${key.toString('base64')}`,
  POLICY_DEADLINE_MS: '777000',
};
const hasBrowser = needs('Chromium', executablePath);
const [program, browser] = await Promise.all([
  startProgram([process.execPath, cli, 'start'], env, folder),
  hasBrowser && launchBrowser(),
]);
onStop(() => Promise.all([program.stop(), browser && browser.close()]));

const api = apiAt(`http://127.0.0.1:${env.PORT}`);
const saga = (args, { cwd = folder, input = undefined } = {}) =>
  execa(process.execPath, [cli, ...args], {
    cwd,
    input,
    env: { ...cleanEnv, ...env },
    extendEnv: false,
    reject: false,
  });
const claims = (...args) => saga([...args, '--saga', 'expense-claim']);
const reads = (path, done) => until(async () => (await api.call('GET', path)).body, done);
const booksFile = join(env.DATA_DIR, 'books.jsonl');
const books = async (id) =>
  (await readFile(booksFile, 'utf8'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .filter(({ key }) => key.startsWith(`expense-claim-${id}:`));
const connection = Connection.lazy({ address: `127.0.0.1:${env.EMBEDDED_TEMPORAL_PORT}` });
onStop(() => connection.close());
const client = new Client({ connection, dataConverter: withEncryption([{ id: 'k', key }]) });

async function waitingClaim(id, lines = ['taxi']) {
  expect((await api.call('POST', '/expense-claims', { id, lines })).status).toBe(202);
  return reads(`/expense-claims/${id}`, ({ waiting }) => waiting.length > 0);
}

describe('an app of two sagas', () => {
  test('has routes, validation and OpenAPI under the names that follow from theirs', async () => {
    expect(
      (await api.call('POST', '/expense-claims', { id: '1', line: [] })).body.errors.map(
        ({ field }) => field,
      ),
    ).toEqual(['lines', 'line']);
    expect((await api.call('POST', '/policies', { action: 'renew' })).body.errors).toEqual([
      { field: 'id', message: 'is required' },
    ]);
    const { status, headers, body } = await api.call(
      'POST',
      '/policies',
      { id: 7, action: 'renew' },
      { prefer: 'wait=30' },
    );
    expect([status, headers.get('location'), body.input]).toEqual([
      201,
      '/policies/7',
      { id: '7', action: 'renew' },
    ]);
    expect(await client.workflow.getHandle('policy-7').describe()).toMatchObject({
      taskQueue: 'policies',
      memo: { sagaStart: { policy: { deadlineMs: 777_000 } } },
    });
    expect((await api.call('GET', '/expense-claims/7')).body.detail).toBe(
      'There is no expense claim with this id',
    );

    await until(() => program.output.includes('Entered in the books'));

    const openApi = (await api.call('GET', '/openapi.json')).body;
    expect(openApi.components.schemas.PlaceExpenseClaimRequest.required).toEqual(['id', 'lines']);
    expect(JSON.stringify(openApi)).not.toMatch(/\border/i);
  });

  test('lists an approval as waiting, and hands the flow what came with the decision', async () => {
    expect((await waitingClaim('2')).waiting).toEqual([
      {
        step: 'check',
        action: 'do',
        kind: 'approval',
        since: expect.any(String),
        detail: expect.stringContaining('until'),
      },
    ]);
    await reads('/expense-claims?waiting=true', ({ expenseClaims }) => expenseClaims.length === 1);
    expect((await claims('list', '--waiting')).stdout).toMatch(/2 +pending, waiting/);
    expect((await api.call('GET', '/metrics')).body).toContain('expense_claims_waiting 1');

    await claims(
      'resolve',
      '2',
      '--step',
      'check',
      '--outcome',
      'done',
      '--by',
      'clerk',
      '--note',
      'half',
      '--result',
      '{"cents":50}',
    );
    await reads('/expense-claims/2', ({ finished }) => finished);
    expect((await books('2')).at(-1).input).toEqual({ cents: 50 });
    await reads('/expense-claims?waiting=true', ({ expenseClaims }) => expenseClaims.length === 0);
  });

  test('a stuck item alerts, shows in the gauge and the commands, replays, and is resolved by its name', async () => {
    const placed = await saga(['place', '--saga', 'expense-claim'], {
      input: JSON.stringify({ id: '3', lines: ['locked', 'refused'] }),
    });
    expect([placed.exitCode, placed.stdout]).toEqual([
      5,
      expect.stringContaining('Open: undo hold (item locked)'),
    ]);
    const [{ raw, headers }] = await until(
      () => wire.calls(undefined, 'alerts'),
      (calls) => calls.length > 0,
    );
    expect(new Webhook(env.WEBHOOK_SECRET).verify(raw, headers)).toMatchObject({
      type: 'expense_claim.needs_attention',
      expenseClaimId: '3',
      open: [{ item: 'locked' }],
    });
    const metrics = await reads('/metrics', (text) => text.includes('expense_claims_needing_attention 1'));
    expect(metrics).toContain('policies_needing_attention 0');

    const [unnamed, replayed, withTheShop, alerts] = await Promise.all([
      saga(['list']),
      saga(['replay', '--json']),
      saga(['replay'], { cwd: root }),
      saga(['alerts']),
    ]);
    expect([unnamed.exitCode, unnamed.stderr]).toEqual([2, expect.stringContaining('expense-claim, policy')]);
    expect(JSON.parse(replayed.stdout)).toEqual({ replayed: 1, failures: [] });
    expect([withTheShop.exitCode, withTheShop.stderr]).toEqual([
      3,
      expect.stringContaining('expense-claims'),
    ]);
    const expressions = parse(alerts.stdout)
      .groups.flatMap(({ rules }) => rules.map(({ expr }) => expr))
      .join();
    for (const name of expressions.match(/\b(saga|policies|expense_claims)_\w+|\w+="policies"/g))
      expect(metrics).toContain(name);

    await claims('resolve', '3', '--step', 'hold', '--item', 'locked', '--by', 'clerk', '--note', 'unlocked');
    expect((await reads('/expense-claims/3', ({ finished }) => finished)).status).toBe('cancelled');
  });

  test('is reconciled key by key, loops too', async () => {
    await reads('/expense-claims?status=cancelled', ({ expenseClaims }) => expenseClaims.length === 1);
    const reconciled = async () => JSON.parse((await saga(['reconcile', '--json'])).stdout);
    expect(await reconciled()).toEqual({ checked: 2, skipped: 0, unchecked: ['policy'], findings: [] });
    await appendFile(booksFile, `${JSON.stringify({ key: 'expense-claim-2:hold:taxi', action: 'undo' })}\n`);
    expect((await reconciled()).findings).toMatchObject([
      { expenseClaimId: '2', step: 'hold', item: 'taxi', kind: 'missing' },
    ]);
  });

  test.each([
    [{ steps: { pay: {} }, books: { act: () => [] } }, 'its steps are pay'],
    [{ books: { act: () => [{ key: 'expense-claim-2:pay', action: 'do' }] } }, 'No key in the books'],
    [{ books: { pay: () => [{ key: 'payment-1', action: 'do' }] } }, 'a key reads expense-claim-2:pay'],
    [{}, 'nothing to compare'],
  ])('is not called clean by books that can match nothing (%#)', async (definition, cause) => {
    await expect(
      reconcile(client, { name: 'expense-claim', workflowType: 'expenseWorkflow', ...definition }),
    ).rejects.toThrow(cause);
  });

  test('opens a saga that was started without its prefix', async () => {
    await new SagaClient(client, { workflowType: 'policyWorkflow', taskQueue: 'policies' }).start('bare', [
      {},
    ]);
    await reads('/policies?status=confirmed', ({ policies }) => policies.some(({ id }) => id === 'bare'));
    expect((await api.call('GET', '/policies/bare')).body.status).toBe('confirmed');
  });

  test('passes on search attributes and priority, also to a run that takes over', async () => {
    const tenant = defineSearchAttributeKey('Tenant', 'KEYWORD');
    await connection.operatorService.addSearchAttributes({
      namespace: 'default',
      searchAttributes: { Tenant: 2 },
    });
    const policies = new SagaClient(client, { workflowType: 'policyWorkflow', taskQueue: 'policies' });
    const options = {
      typedSearchAttributes: [{ key: tenant, value: 'north' }],
      priority: { priorityKey: 2 },
      memo: { desk: 4 },
    };
    await until(() => policies.start('policy-8', [{ action: 'unclear' }], options).catch(() => false));
    await reads('/policies/8', ({ open }) => open.length > 0);
    const handle = client.workflow.getHandle('policy-8');
    await handle.terminate();
    await policies.hold('policy-8');
    const { status, typedSearchAttributes, priority, memo } = await handle.describe();
    expect([status.name, typedSearchAttributes.get(tenant), priority.priorityKey, memo.desk]).toEqual([
      'RUNNING',
      'north',
      2,
      4,
    ]);
  });
});

describe("sagaRouter in a team's own app", () => {
  const sagas = [{ name: 'expense-claim', workflowType: 'expenseWorkflow' }];
  async function serve(options) {
    const { PORT } = await freePorts();
    const app = express()
      .use(express.json())
      .use('/back/office', sagaRouter({ client, sagas, ...options }))
      .get('/back/office/own', (_, response) => response.json('ours'));
    onStop(await listen(app, '127.0.0.1', Number(PORT), 'PORT'));
    return apiAt(`http://127.0.0.1:${PORT}/back/office`);
  }
  const identify = (request) => /user=(\w+)/.exec(request.get('cookie') ?? '')?.[1];
  const decision = { step: 'check', outcome: 'refused', note: 'no receipt' };

  test('serves under its prefix, takes `by` from the sign-in, and lets no other site act', async () => {
    const office = await serve({ identify });
    const cookie = 'user=auditor';
    const placed = await office.call('POST', '/expense-claims', { id: '4', lines: [] }, { cookie });
    expect(placed.headers.get('location')).toBe('/back/office/expense-claims/4');
    await reads('/expense-claims/4', ({ waiting }) => waiting.length > 0);
    const resolve = (headers) =>
      office.call('POST', '/expense-claims/4/resolve', { ...decision, by: 'somebody else' }, headers);
    const turnedAway = [
      await resolve({}),
      await resolve({ cookie, origin: 'https://other.example' }),
      await resolve({ cookie, 'sec-fetch-site': 'same-site' }),
    ];
    expect(turnedAway.map(({ status }) => status)).toEqual([401, 403, 403]);
    expect((await resolve({ cookie })).body.log[0].result.by).toBe('auditor');
    expect((await office.call('GET', '/own')).body).toBe('ours');
    expect((await office.call('GET', '/openapi.json')).body.servers).toEqual([{ url: '/back/office' }]);
  });

  test('with no sign-in, serves only this machine', async () => {
    const office = await serve({});
    const statuses = [{}, { origin: 'https://other.example' }, { 'x-forwarded-for': '192.0.2.1' }].map(
      async (headers) => (await office.call('GET', '/expense-claims', undefined, headers)).status,
    );
    expect(await Promise.all(statuses)).toEqual([200, 403, 403]);
    vi.stubEnv('NODE_ENV', 'production');
    expect(() => sagaRouter({ client, sagas })).toThrow('needs an identify');
    vi.unstubAllEnvs();
  });

  test('takes new sagas however many wait for a decision', async () => {
    await waitingClaim('6');
    await reads('/expense-claims?waiting=true', ({ expenseClaims }) => expenseClaims.length === 1);
    const office = await serve({ sagas: [{ ...sagas[0], maxOpen: 1 }] });
    const place = (id) => office.call('POST', '/expense-claims', { id, lines: [] });
    await place('7');
    await until(async () => (await place('8')).status === 202, undefined, 10_000);
    for (const id of ['6', '7', '8']) await office.call('POST', `/expense-claims/${id}/cancel`);
    await reads('/expense-claims?waiting=true', ({ expenseClaims }) => expenseClaims.length === 0);
  });

  test.runIf(hasBrowser)(
    'has a console in which an approval is decided, with no word about orders',
    async () => {
      const office = await serve({ identify });
      await waitingClaim('5');
      const { page, troubles } = await openPage(browser);
      await page.context().addCookies([{ name: 'user', value: 'auditor', url: new URL(office.url).origin }]);
      await page.goto(office.url);
      await region(page, 'Waiting').getByRole('link', { name: /^5 / }).click();
      await press(page, 'Decide');
      await page.getByRole('radio', { name: 'Approve' }).check();
      await page.getByLabel('Why').fill('has a receipt');
      await page.getByText('Give the later steps a value').click();
      await page.getByLabel('Value, as JSON').fill('{ "cents": 20 }');
      await press(page, 'Record the decision');
      await sees(page, 'Nothing is left to do.');

      expect(await region(page, 'Timeline').textContent()).toContain('by: auditor');
      expect((await books('5')).at(-1).input).toEqual({ cents: 20 });
      expect(await page.locator('body').textContent()).not.toMatch(/order/i);
      expect(troubles).toEqual([]);
    },
  );
});

test('saga console finds the sagas of a namespace with no config, and acts on them but starts none', async () => {
  const { PORT } = await freePorts();
  const settings = {
    PORT,
    TEMPORAL_ADDRESS: connection.options.address,
    ENCRYPTION_KEYS: env.ENCRYPTION_KEYS,
  };
  const looker = await startProgram([process.execPath, cli, 'console'], settings, env.DATA_DIR);
  onStop(() => looker.stop());
  const found = apiAt(`http://127.0.0.1:${PORT}`);
  expect((await found.call('GET', '/info')).body.sagas.map(({ name }) => name).sort()).toEqual([
    'expense',
    'policy',
  ]);
  expect((await found.call('GET', '/policies?status=needs_attention')).body.policies).toMatchObject([
    { id: 'policy-8' },
  ]);
  expect((await found.call('POST', '/policies', { id: '9' })).status).toBe(404);
  await found.call('POST', '/policies/policy-8/resolve', {
    step: 'pay',
    outcome: 'refused',
    by: 'clerk',
    note: 'never paid',
  });
  expect((await reads('/policies/8', ({ finished }) => finished)).status).toBe('cancelled');
});

test.concurrent.each([
  ["{ name: 'policy', workflowType: 'polcyWorkflow' }", 'needs the workflow polcyWorkflow'],
  [
    "{ name: 'policy', workflowType: 'policyWorkflow', steps: { pay: { activity: 'act', undo: 'revrt', options: {} } } }",
    'needs the activity revrt',
  ],
])('a worker for `%s` does not start', async (definition, cause) => {
  const file = join(env.DATA_DIR, `${randomBytes(4).toString('hex')}.mjs`);
  await writeFile(
    file,
    `export default { workflowsPath: 'workflows.ts', activities: { act() {} }, sagas: [${definition}] };`,
  );
  expect(await saga(['worker', '--config', file])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(cause),
  });
});

test.concurrent.each([
  ['export const app = {};', 'must have a default export'],
  [
    "export default { workflowsPath: 'gone.ts', activities: {}, sagas: [{}] };",
    'workflowsPath: there is no file gone.ts',
  ],
  [
    "export default { workflowsPath: '.', activities: {}, sagas: [{ name: 'ticket' }] };",
    'needs a workflowType',
  ],
  [
    "const saga = { name: 'a', workflowType: 'a' }; export default { workflowsPath: '.', activities: {}, sagas: [saga, saga] };",
    'Two sagas have the name a',
  ],
])('the config `%s` is refused with its cause', async (code, cause) => {
  const file = join(env.DATA_DIR, `${randomBytes(4).toString('hex')}.mjs`);
  await writeFile(file, code);
  expect(await saga(['api', '--config', file])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(cause),
  });
});
