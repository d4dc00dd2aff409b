import { randomBytes } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { launchBrowser, openPage } from '../browser/browser.js';
import { press, region, sees } from '../browser/operators.js';
import { freePorts } from '../support/orders.js';
import { root, startProgram } from '../support/program.js';
import { anOrder, apiAt, scratchFolder } from '../support/shop.js';
import { until } from '../support/until.js';
import { startWire } from '../support/wire.js';

const sources = {
  'npm pack': async (folder) =>
    join(folder, (await execa`npm pack --silent --pack-destination ${folder}`).stdout.split('\n').at(-1)),
  // What is committed, not what is in the work tree.
  'a git URL': async () => `git+file://${root}`,
};

/** The guide's code blocks that begin with a file's name. */
async function filesOfTheGuide() {
  const guide = await readFile('docs/write-a-saga.md', 'utf8');
  return Object.fromEntries(
    [...guide.matchAll(/```ts\n\/\/ (\S+\.ts)\n([^]*?)```/g)].map(([, name, code]) => [name, code]),
  );
}

const LIST_LOADED = `
  import { register, createRequire } from 'node:module';
  register('data:text/javascript,import { writeSync } from "node:fs"; export const load = (url, context, next) => (writeSync(1, url + "\\\\n"), next(url, context))');
  for (const entry of ['workflow', 'worker', 'client', 'testing', 'service']) await import('temporal-saga/' + entry);
  console.log(Object.keys(createRequire(import.meta.url).cache).join('\\n'));`;

test.for(Object.keys(sources))(
  "installed from %s, the guide's saga compensates and saga start confirms an order",
  async (source, { onTestFinished }) => {
    const scratch = await scratchFolder(onTestFinished);
    const cwd = join(scratch, 'user');
    await mkdir(cwd);
    const run = execa({ cwd, preferLocal: true });
    await writeFile(join(cwd, 'package.json'), '{ "type": "module" }');
    await run`npm install ${await sources[source](scratch)} typescript@6 tsx vitest@4 @types/node@20`;

    const files = await filesOfTheGuide();
    for (const [name, code] of Object.entries(files)) await writeFile(join(cwd, name), code);
    await run`tsc --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node ${Object.keys(files)}`;
    expect(files['workflows.ts'].split('\n').filter((line) => line.trim()).length).toBeLessThanOrEqual(15);
    expect((await run`tsx main.ts`).stdout).toContain(
      'cancelled: do seat done, do meal done, do pay refused, undo meal done, undo seat done',
    );
    await run`vitest run`;

    const loaded = (await run`node --input-type=module -e ${LIST_LOADED}`).stdout.split('\n');
    const ours = loaded.filter((path) => path.includes('/temporal-saga/dist/'));
    expect(ours.length).toBeGreaterThan(5);
    expect([
      ...ours.filter((path) => !path.includes('/dist/saga/')),
      ...loaded.filter((path) => /node_modules\/(express|swagger)/.test(path)),
    ]).toEqual([]);
    expect((await run`npm ls @temporalio/workflow --parseable`).stdout.split('\n')).toHaveLength(1);

    const ports = await freePorts();
    const program = await startProgram([join(cwd, 'node_modules/.bin/saga'), 'start'], ports, cwd);
    onTestFinished(() => program.stop());
    const api = apiAt(`http://127.0.0.1:${ports.PORT}`);
    expect((await api.place(anOrder(), 30)).body.status).toBe('confirmed');
    expect((await api.call('GET', '/console/main.js')).status).toBe(200);
  },
);

test.for(Object.keys(sources))(
  'installed from %s in an empty folder, saga init makes a saga that gets stuck, alerts, and is resolved in the console',
  async (source, { onTestFinished }) => {
    const cwd = join(await scratchFolder(onTestFinished), 'empty');
    await mkdir(cwd);
    const run = execa({ cwd, preferLocal: true });
    await run`npm install --prefix . ${await sources[source](join(cwd, '..'))}`;
    await run`saga init`;
    expect((await run({ reject: false })`saga init`).stderr).toContain('nothing was written');
    const config = await readFile(join(cwd, 'saga.config.ts'), 'utf8');
    expect(config.trim().split('\n').length).toBeLessThanOrEqual(15);
    expect(await run`npm test`).toMatchObject({ stdout: expect.stringMatching(/pass 1\b/), stderr: '' });

    const wire = await startWire({});
    onTestFinished(wire.close);
    const env = {
      ...(await freePorts()),
      ALERT_WEBHOOK_URL: `${wire.url}/alerts`,
      WEBHOOK_SECRET: randomBytes(24).toString('base64'),
    };
    const program = await startProgram([join(cwd, 'node_modules/.bin/saga'), 'start'], env, cwd);
    onTestFinished(() => program.stop());
    expect(
      JSON.parse((await execa({ shell: true })(/^curl .*/m.exec(program.output)[0])).stdout).status,
    ).toBe('confirmed');

    const api = apiAt(`http://127.0.0.1:${env.PORT}`);
    await api.call('POST', '/tickets', { id: '2', seat: '13', price: 250 });
    const [{ raw, headers }] = await until(
      () => wire.calls(),
      (calls) => calls.length > 0,
    );
    expect(new Webhook(env.WEBHOOK_SECRET).verify(raw, headers)).toMatchObject({
      type: 'ticket.needs_attention',
      ticketId: '2',
    });

    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const { page, troubles } = await openPage(browser);
    await page.goto(api.url);
    await region(page, 'Needs attention').getByRole('link', { name: /^2 / }).click();
    await press(page, 'Settle by hand');
    await page.getByLabel('Your name').fill('clerk');
    await press(page, 'Hold, and go on');
    await page.getByLabel('What you did').fill('released at the box office');
    await page.keyboard.press('Enter');
    await sees(page, 'Recorded by clerk: released at the box office');
    await sees(page, 'Nothing is left to undo.');
    expect(troubles).toEqual([]);

    await run`npm install typescript@6 @types/node@20`;
    await run`tsc --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node saga.config.ts saga.test.ts`;
  },
);
