import { createHash } from 'node:crypto';
import { parseArgs } from 'node:util';

const { values } = parseArgs({
  options: {
    only: { type: 'string', multiple: true },
    seed: { type: 'string', default: '1' },
    scale: { type: 'string', default: '1' },
    workers: { type: 'string', default: '1' },
    mode: { type: 'string', default: 'standard' },
    hang: { type: 'boolean', default: false },
    restart: { type: 'boolean', default: false },
  },
});

export const options = { ...values, scale: Number(values.scale), workers: Number(values.workers) };
if (!(options.scale > 0)) throw new Error('--scale must be a number above 0');
if (!Number.isInteger(options.workers) || options.workers < 1)
  throw new Error('--workers must be a whole number from 1');

export const scaled = (amount: number) => Math.ceil(amount * options.scale);

/** A number from 0 to 1 that depends on the seed and the labels alone, whatever the timing. */
export const chance = (...labels) =>
  createHash('sha256')
    .update([options.seed, ...labels].join())
    .digest()
    .readUInt32BE() /
  2 ** 32;
