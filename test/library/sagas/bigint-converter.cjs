// eslint-disable-next-line @typescript-eslint/no-require-imports
const { defaultPayloadConverter } = require('@temporalio/common');

const bytes = (text) => new TextEncoder().encode(text);
const text = (bytes) => new TextDecoder().decode(bytes);

exports.payloadConverter = {
  toPayload: (value) =>
    typeof value === 'bigint'
      ? { metadata: { encoding: bytes('text/bigint') }, data: bytes(String(value)) }
      : defaultPayloadConverter.toPayload(value),
  fromPayload: (payload) =>
    text(payload.metadata.encoding) === 'text/bigint'
      ? BigInt(text(payload.data))
      : defaultPayloadConverter.fromPayload(payload),
};
