import { createHash } from 'node:crypto';
import { parseArgs } from 'node:util';

export const { values: options } = parseArgs({
  options: {
    batched: { type: 'boolean' },
    mode: { type: 'string', default: process.env.SAGA_MODE ?? 'standard' },
    orders: { type: 'string' },
    seed: { type: 'string', default: '1' },
  },
});

/** A number from 0 to 1 that depends on the seed and the labels alone, whatever the timing. */
export const chance = (...labels) =>
  createHash('sha256')
    .update([options.seed, ...labels].join())
    .digest()
    .readUInt32BE() /
  2 ** 32;
