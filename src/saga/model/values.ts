// A step's input and result travel inside receipts, undos and journals, which are JSON. A payload converter
// treats only a top-level value specially, so one that is not plain JSON travels as its own payload.
import type { PayloadConverter } from '@temporalio/common';
import { encode } from '@temporalio/common/encoding';
import base64 from 'base64-js';
import type { SagaState } from './state.js';

/** The most that one step may return. Temporal retries a payload over 2 MiB for ever. */
export const MAX_RESULT_BYTES = 256 * 1024;

const JSON_PLAIN = [...encode('json/plain')];
const { keys } = Object;

const isSame = (bytes: Uint8Array | undefined, other: number[]) =>
  bytes?.length === other.length && other.every((byte, index) => byte === bytes[index]);

interface Packed {
  $payload: { metadata: Record<string, string>; data: string };
}

const isPacked = (value: unknown): value is Packed =>
  typeof value === 'object' && value !== null && '$payload' in value;

const mapValues = <A, B>(record: Record<string, A>, change: (value: A) => B) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

/** A copy of `value` that can be nested in JSON, and the size of its payload. */
export function pack(converter: PayloadConverter, value: unknown): { packed: unknown; bytes: number } {
  if (value === undefined) return { packed: undefined, bytes: 0 };
  const payload = converter.toPayload(value);
  const [metadata, data] = [payload.metadata ?? {}, payload.data ?? new Uint8Array()];
  const isJson = keys(metadata).length === 1 && isSame(metadata.encoding, JSON_PLAIN);
  const packed =
    isJson && !isPacked(value)
      ? converter.fromPayload(payload)
      : {
          $payload: { metadata: mapValues(metadata, base64.fromByteArray), data: base64.fromByteArray(data) },
        };
  return { packed, bytes: data.length };
}

export function unpack(converter: PayloadConverter, packed: unknown): unknown {
  if (!isPacked(packed) || !packed.$payload?.metadata) return packed;
  const { metadata, data } = packed.$payload;
  return converter.fromPayload({
    metadata: mapValues(metadata, base64.toByteArray),
    data: base64.toByteArray(data),
  });
}

export const sizeOf = (converter: PayloadConverter, value: unknown) =>
  converter.toPayload(value).data?.length ?? 0;

export function unpackResults<State extends SagaState>(converter: PayloadConverter, state: State): State {
  const unpacked = <Item extends { result?: unknown }>(item: Item) =>
    isPacked(item.result) ? { ...item, result: unpack(converter, item.result) } : item;
  return { ...state, log: state.log.map(unpacked), waiting: state.waiting.map(unpacked) };
}
