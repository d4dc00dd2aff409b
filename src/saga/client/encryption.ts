import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;
const ENCODING = 'binary/encrypted';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export interface EncryptionKey {
  id: string;
  /** 32 bytes. */
  key: Uint8Array;
}

/** No key opens a payload. `failure-converter.cjs` knows this class by its name. */
export class UnreadablePayload extends Error {
  override name = 'UnreadablePayload';
}

const fieldOf = (payload: Payload, name: string) => Buffer.from(payload.metadata?.[name] ?? []).toString();

/** The id of the key that a payload was encrypted with, if it was. */
export const keyIdOf = (payload: Payload) =>
  fieldOf(payload, 'encoding') === ENCODING ? fieldOf(payload, 'encryption-key-id') : undefined;

/** AES-256-GCM. The first key encrypts; every key decrypts, and plain payloads pass. */
export class EncryptionCodec implements PayloadCodec {
  constructor(private readonly keys: EncryptionKey[]) {
    const short = keys.find(({ key }) => key.length !== 32);
    if (short) throw new TypeError(`The key ${short.id} must be 32 bytes`);
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    const [first] = this.keys;
    if (!first) return payloads;
    return payloads.map((payload) => {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv('aes-256-gcm', first.key, nonce);
      const sealed = [cipher.update(PayloadMessage.encode(payload).finish()), cipher.final()];
      return {
        metadata: { encoding: Buffer.from(ENCODING), 'encryption-key-id': Buffer.from(first.id) },
        data: Buffer.concat([nonce, ...sealed, cipher.getAuthTag()]),
      };
    });
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => {
      const id = keyIdOf(payload);
      if (id === undefined) return payload;
      // The other keys are tried too, so that two keys that were once given one id can both be listed.
      for (const { key } of this.keys.toSorted((a, b) => Number(b.id === id) - Number(a.id === id))) {
        const opened = open(payload.data ?? new Uint8Array(), key);
        if (opened) return opened;
      }
      throw new UnreadablePayload(
        this.keys.some((key) => key.id === id)
          ? `ENCRYPTION_KEYS has other bytes under the id ${id} than this was encrypted with`
          : `ENCRYPTION_KEYS has no key with the id ${id}`,
      );
    });
  }
}

function open(data: Uint8Array, key: Uint8Array): Payload | undefined {
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAuthTag(data.subarray(-TAG_BYTES));
    return PayloadMessage.decode(
      Buffer.concat([decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]),
    );
  } catch {
    return undefined;
  }
}

// CommonJS, because the SDK loads it with `require`.
const failureConverterPath = fileURLToPath(new URL('failure-converter.cjs', import.meta.url));

/** A data converter that encrypts payloads and failures' messages, on top of `base`. With no keys it is `base`. */
export function withEncryption(keys: EncryptionKey[] | undefined, base: DataConverter = {}): DataConverter {
  if (!keys) return base;
  if (base.failureConverterPath) throw new TypeError('Encryption needs its own failure converter');
  return {
    ...base,
    payloadCodecs: [...(base.payloadCodecs ?? []), new EncryptionCodec(keys)],
    failureConverterPath,
  };
}
