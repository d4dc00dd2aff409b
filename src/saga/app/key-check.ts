import type { Client } from '@temporalio/client';
import { EncryptionCodec, keyIdOf, type EncryptionKey } from '../client/encryption.js';
import { unlessUnreachable } from '../history/errors.js';
import { listRows, quoted } from '../history/visibility.js';
import { attributes, memoFields } from '../model/protocol.js';
import { SetupError } from '../model/setup-error.js';

const SAMPLE = 100;

/** Judges the keys by the memos of recent sagas, which a list holds. */
export async function assertKeysFit(client: Client, taskQueues: string[], keys: EncryptionKey[] | undefined) {
  const ours = `TaskQueue IN (${taskQueues.map(quoted).join(', ')}) AND ${attributes.status.name} IS NOT NULL`;
  const page = await unlessUnreachable(listRows(client, ours, SAMPLE), 3000);
  const memos = (page?.executions ?? []).flatMap(
    ({ memo }) => memo?.fields?.[memoFields.start] ?? memo?.fields?.[memoFields.decision] ?? [],
  );
  // A codec of the user's own may mark its payloads as ours does.
  const hasOwnCodec = client.options.loadedDataConverter.payloadCodecs.length > 0;
  if (!hasOwnCodec && memos.filter((memo) => keyIdOf(memo) !== undefined).length > memos.length / 2)
    throw new SetupError(
      'ENCRYPTION_KEYS is not set, but the stored sagas are encrypted. New ones would be stored in plain text',
    );

  const codec = new EncryptionCodec(keys ?? []);
  for (const { id } of keys ?? []) {
    const tries = await Promise.allSettled(
      memos.filter((memo) => keyIdOf(memo) === id).map((memo) => codec.decode([memo])),
    );
    if (tries.length === 0 || tries.some(({ status }) => status === 'fulfilled')) continue;
    throw new SetupError(
      `ENCRYPTION_KEYS: stored sagas were encrypted with other bytes under the id ${id}. ` +
        'Put that key back, and give a new key a new id',
    );
  }
}
