import type { Client } from '@temporalio/client';
import type { Config } from '../common/config.js';
import { SetupError } from '../common/process.js';
import { TASK_QUEUE } from '../orders/names.js';
import { listRows, quoted } from '../saga/history/visibility.js';
import { attributes } from '../saga/model/protocol.js';
import { EncryptionCodec, keyIdOf } from './encryption.js';
import { unlessUnreachable } from './outage.js';

const SAMPLE = 100;

/** Refuses a key that opens none of the recent orders that were encrypted under its id. */
export async function assertKeysFit(client: Client, { ENCRYPTION_KEYS: keys }: Config) {
  if (!keys) return;
  const ours = `TaskQueue = ${quoted(TASK_QUEUE)} AND ${attributes.status.name} IS NOT NULL`;
  const page = await unlessUnreachable(listRows(client, ours, SAMPLE), 5000);
  const memos = (page?.executions ?? []).flatMap(({ memo }) => Object.values(memo?.fields ?? {}));
  const codec = new EncryptionCodec(keys);
  for (const { id } of keys) {
    const tries = await Promise.allSettled(
      memos.filter((memo) => keyIdOf(memo) === id).map((memo) => codec.decode([memo])),
    );
    if (tries.length === 0 || tries.some(({ status }) => status === 'fulfilled')) continue;
    throw new SetupError(
      `ENCRYPTION_KEYS: stored orders were encrypted with other bytes under the id ${id}. ` +
        'Put that key back, and give a new key a new id',
    );
  }
}
