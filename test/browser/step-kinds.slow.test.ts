import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { freePorts } from '../support/orders.js';
import { root, startProgram } from '../support/program.js';
import { apiAt, scratchFolder } from '../support/shop.js';
import { audit } from './audit.js';
import { hasBrowser, press, region, sees, tokens, useBrowser } from './operators.js';

describe.runIf(hasBrowser)('a saga with a child and an event', () => {
  const { visitAs } = useBrowser();

  test('links to its child and back, and takes the answer to its event by hand', async () => {
    const env = { ...(await freePorts()), ...tokens, DATA_DIR: await scratchFolder(onTestFinished) };
    const command = [process.execPath, join(root, 'dist/cli.js'), 'start'];
    const program = await startProgram(command, env, join(root, 'test/browser/move'));
    onTestFinished(() => program.stop());
    const api = apiAt(`http://127.0.0.1:${env.PORT}`, tokens.API_TOKEN);
    await api.call('POST', '/moves', { id: '7' });

    const page = await visitAs('clerk', `${api.url}/#move=7`);
    await sees(page, '“Keys” waits for an event');
    await page.getByRole('link', { name: 'Open the hire' }).click();
    await sees(region(page, 'Timeline'), 'Van: done');
    expect(await page.getByRole('button', { name: /Cancel|Settle/ }).count()).toBe(0);
    await audit(page, 'child');
    await page.getByRole('link', { name: 'move 7' }).click();

    await press(page, 'Answer by hand');
    await page.getByRole('radio', { name: 'It has.' }).check();
    await page.getByLabel('Why').fill('handed over at the door');
    await page.getByLabel('Value, as JSON').fill('{ door: 3 }');
    await press(page, 'Record the decision');
    await sees(page.getByRole('alert'), 'The value must be JSON');
    await audit(page, 'event');
    await page.getByLabel('Value, as JSON').fill('{ "door": 3 }');
    await press(page, 'Record the decision');
    await sees(page, 'Nothing is left to do.');
    const { log } = (await api.call('GET', '/moves/7')).body;
    expect(log.find(({ step }) => step === 'enter').result).toEqual({ door: 3 });
  });
});
