import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePorts } from '../support/orders.js';
import { cleanEnv, root, startProgram } from '../support/program.js';
import { apiAt, scratchFolder } from '../support/shop.js';
import { audit } from './audit.js';
import { beginSettling, hasBrowser, press, region, sees, tokens, useBrowser } from './operators.js';

describe.runIf(hasBrowser)('a saga with hundreds of items', () => {
  const { visitAs } = useBrowser();

  test('is folded on its page and in `saga show`, and whole in the API', { timeout: 240_000 }, async () => {
    const env = { ...(await freePorts()), ...tokens, DATA_DIR: await scratchFolder(onTestFinished) };
    const [cli, cwd] = [join(root, 'dist/cli.js'), join(root, 'test/browser/mailing')];
    const program = await startProgram([process.execPath, cli, 'start'], env, cwd);
    onTestFinished(() => program.stop());
    const api = apiAt(`http://127.0.0.1:${env.PORT}`, tokens.OPERATOR_TOKEN);
    const show = async (...flags) =>
      (await execa(process.execPath, [cli, 'show', '7', ...flags], { env: { ...cleanEnv, ...env } })).stdout;
    await api.call('POST', '/mailings', { id: '7', letters: 240, text: 'Dear reader. '.repeat(5000) });

    const page = await visitAs('clerk', `${api.url}/#mailing=7`);
    const timeline = region(page, 'Timeline');
    await sees(timeline, 'Print, 240 items: 12 refused, 228 done');
    await sees(timeline, '10 are shown below, and 2 more are among the items');
    await sees(page, '228 of 240 done');
    await sees(page, '228 items of “Shred” will run');
    const data = await api.call('GET', '/console/data/mailings/page?id=7');
    expect(JSON.stringify(data.body).length).toBeLessThan(15_000);

    await timeline.getByText('Items', { exact: true }).click();
    const items = timeline.locator('.fold li');
    await expect.poll(() => items.count()).toBe(50);
    expect(await items.filter({ hasText: 'it has no address' }).count()).toBe(12);
    await audit(page, 'fold');
    for (const range of ['51 to 100', '101 to 150', '151 to 200', '201 to 240']) {
      await press(timeline, 'Next');
      await sees(timeline, `${range} of 240`);
    }
    await expect.poll(() => items.count()).toBe(40);
    await page.getByText('Input', { exact: true }).click();
    await sees(page, 'Dear reader.');

    await api.call('POST', '/mailings/7/cancel', {});
    await page.reload();
    await timeline.getByText('Shred, 228 items: 12 stuck, 216 done').waitFor({ timeout: 120_000 });
    await sees(page, '12 items of “Shred” are stuck.');
    await sees(page, '2 more follow once these are settled.');
    const shown = await show();
    expect(shown).toMatch(/print \(228 items\) +undo .* 216 done, 12 open/);
    expect(shown).toMatch(/and 2 more refused/);
    expect(shown.split('\n').length).toBeLessThan(50);
    expect(JSON.parse(await show('--json')).log).toHaveLength(469);
    expect((await api.call('GET', '/mailings/7')).body.log).toHaveLength(469);

    // An item that a clerk is settling is asked for by name, so that no fold can hide what became of it.
    const card = region(page, 'Shred (221)');
    await beginSettling(card);
    await page.waitForRequest(/keep=.*221/);
    const resolution = { step: 'print', item: '221', by: 'supervisor', note: 'fetched it back' };
    await api.call('POST', '/mailings/7/resolve', resolution);
    await sees(card, 'was settled by supervisor meanwhile');
    const key = JSON.stringify(['undo', 'print', '102']);
    const kept = await api.call('GET', `/console/data/mailings/page?id=7&keep=${encodeURIComponent(key)}`);
    expect(kept.body.entries.map((entry) => entry.key)).toContain(key);
  });
});
