// Temporal treats a damaged page token as its own failure, and takes one from another query without a word.
// So a cursor is the token behind a checksum of both.
import { createHash } from 'node:crypto';
import { SagaRejection } from './errors.js';

const CHECK_BYTES = 6;

const checksum = (query: string, token: Uint8Array) =>
  createHash('sha256').update(query).update(token).digest().subarray(0, CHECK_BYTES);

export function toCursor(query: string, token: Uint8Array): string | undefined {
  return token.length > 0 ? Buffer.concat([checksum(query, token), token]).toString('base64url') : undefined;
}

export function toPageToken(query: string, cursor?: string): Uint8Array | undefined {
  if (!cursor) return undefined;
  const token = Buffer.from(cursor, 'base64url').subarray(CHECK_BYTES);
  if (toCursor(query, token) !== cursor)
    throw new SagaRejection('invalid', 'cursor is not one that this list returned');
  return token;
}
