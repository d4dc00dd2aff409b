import { DefaultLogger, Runtime } from '@temporalio/worker';

const EXPECTED =
  /^(Activity failed|Activity not found on completion|Task not found when completing|A saga needs a person)/;

/** The explorer makes activities fail on purpose, and a passing test would print each failure with its stack. */
export function muteExpectedLogs() {
  // A runtime that the test has installed may be idle, and would then be replaced without a word.
  if (Object.keys(Runtime.defaultOptions).length > 0) return;
  const shown = new DefaultLogger('WARN');
  const logger = new DefaultLogger(
    'WARN',
    ({ level, message, meta }) => EXPECTED.test(message) || shown.log(level, message, meta),
  );
  try {
    Runtime.install({ logger });
  } catch {
    // The default runtime is in use already.
  }
}
