import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';
import type { Config } from '../common/config.js';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;
const ENCODING = 'binary/encrypted';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** AES-256-GCM. The first key encrypts; every key decrypts, and plain payloads pass. */
export class EncryptionCodec implements PayloadCodec {
  constructor(private readonly keys: NonNullable<Config['ENCRYPTION_KEYS']>) {}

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
      const field = (name: string) => Buffer.from(payload.metadata?.[name] ?? []).toString();
      if (field('encoding') !== ENCODING) return payload;
      const key = this.keys.find(({ id }) => id === field('encryption-key-id'))?.key;
      if (!key) throw new Error(`ENCRYPTION_KEYS has no key with the id ${field('encryption-key-id')}`);
      const data = payload.data ?? new Uint8Array();
      const decipher = createDecipheriv('aes-256-gcm', key, data.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAuthTag(data.subarray(-TAG_BYTES));
      return PayloadMessage.decode(
        Buffer.concat([decipher.update(data.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]),
      );
    });
  }
}

// CommonJS, because the SDK loads it with `require`.
export const failureConverterPath = fileURLToPath(new URL('failure-converter.cjs', import.meta.url));

export function dataConverterFor({ ENCRYPTION_KEYS }: Config): DataConverter {
  return ENCRYPTION_KEYS
    ? { payloadCodecs: [new EncryptionCodec(ENCRYPTION_KEYS)], failureConverterPath }
    : {};
}
