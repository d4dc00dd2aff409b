import { DefaultLogger, Runtime } from '@temporalio/worker';

const EXPECTED = /^(Activity failed|A saga needs a person)/;

/** The explorer makes activities fail on purpose, and a passing test would print each failure with its stack. */
export function muteExpectedLogs() {
  const shown = new DefaultLogger('WARN');
  const logger = new DefaultLogger(
    'WARN',
    ({ level, message, meta }) => EXPECTED.test(message) || shown.log(level, message, meta),
  );
  try {
    Runtime.install({ logger });
  } catch {
    // The test has installed a runtime of its own, or has used the default one already.
  }
}
