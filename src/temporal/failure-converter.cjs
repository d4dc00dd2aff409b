// eslint-disable-next-line @typescript-eslint/no-require-imports
const { DefaultFailureConverter } = require('@temporalio/common');

// Moves a failure's message and stack into a payload, where the codec encrypts them.
exports.failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });
