// eslint-disable-next-line @typescript-eslint/no-require-imports
const { DefaultFailureConverter } = require('@temporalio/common');

const plain = new DefaultFailureConverter();
// Moves a failure's message and stack into a payload, where the codec encrypts them.
const encrypted = new DefaultFailureConverter({ encodeCommonAttributes: true });

// A worker with the wrong key must write nothing under it, or the run could not be read with the right key
// either. Such a failure's message holds only the key's id.
const isUnreadable = (error) => [error?.name, error?.type].includes('UnreadablePayload');

exports.failureConverter = {
  errorToFailure: (error, ...rest) =>
    (isUnreadable(error) ? plain : encrypted).errorToFailure(error, ...rest),
  failureToError: (...args) => encrypted.failureToError(...args),
};
