import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { ExternalStorage, StorageDriverClaim } from '@temporalio/common';
import { afterAll, describe, expect, test } from 'vitest';
import { modes } from '../support/shop.js';
import { bundleOf, down, refuse, startLab } from './lab.js';

const stored = new Map();
const driver = {
  name: 'memory',
  type: 'memory',
  store: async (_, payloads) =>
    payloads.map((payload) => {
      const key = randomUUID();
      stored.set(key, payload);
      return new StorageDriverClaim({ key });
    }),
  retrieve: async (_, claims) => claims.map(({ claimData }) => stored.get(claimData.key)),
};
const payloadConverterPath = fileURLToPath(new URL('sagas/bigint-converter.cjs', import.meta.url));
const externalStorage = new ExternalStorage({ drivers: [driver], payloadSizeThreshold: 20_000 });
const lab = await startLab({ payloadConverterPath, externalStorage });
const stopWorker = await lab.startWorker(await bundleOf('pitfalls.ts', { payloadConverterPath }));
afterAll(() => stopWorker().then(lab.stop));

/** A Buffer and a plain Uint8Array of the same bytes are the same value. */
const plain = (value) => (value instanceof Uint8Array ? [...value] : value);

describe.concurrent.each(modes)('values in %s mode', (mode) => {
  test('what a flow changes afterwards reaches no step and no undo', async () => {
    const run = lab.saga('mutates', { mode }).on('do c', refuse);
    await run.run();
    expect(run.calls('undo a')).toMatchObject([{ input: { from: 'gift' }, result: { id: `${run.id}:a` } }]);
    for (const call of ['do b', 'undo b'])
      expect(
        run
          .calls(call)
          .flatMap(({ input }) => input?.item ?? [])
          .sort(),
      ).toEqual(['x', 'y', 'z']);
  });

  test.each([
    ['bytes', new Uint8Array([37, 0, 255])],
    ['a bigint', 2n ** 70n],
    ['an object that looks like our packing', { $payload: { metadata: {}, data: 'x' } }],
    ['a text in external storage', 'x'.repeat(30_000)],
  ])('%s reaches the next step, the undo and the log as it is', async (_, value) => {
    const run = lab
      .saga('passesOn', { mode })
      .on('do a', (act) => act().then(() => value))
      .on('do b', refuse);
    await run.start(value);
    const [waited, read] = [await run.sagas.wait(run.id), await run.end()];
    const [undo] = run.calls('undo a');
    const seen = [
      run.calls('do b')[0].input,
      undo.input,
      undo.result,
      waited.log[0].result,
      read.log[0].result,
    ];
    expect(seen.map(plain)).toEqual(Array(5).fill(plain(value)));
    expect(run.calls('do a')).toHaveLength(1);
    expect(await run.start(value)).toBe('exists');
  });
});

test('bytes survive a takeover', async () => {
  const value = new Uint8Array([1, 2]);
  const run = lab
    .saga('passesOn', { stepAttempts: 1000 })
    .on('do a', (act) => act().then(() => value))
    .on('do b', down);
  await run.start(value);
  await run.until(({ log }) => log.length === 2);
  await run.handle.terminate();
  await run.sagas.retry(run.id);
  await run.end();
  const [{ input, result }] = run.calls('undo a');
  expect([input, result].map(plain)).toEqual([
    [1, 2],
    [1, 2],
  ]);
});
