import { DefaultLogger, Runtime } from '@temporalio/worker';

// Tests make activities fail on purpose, and the SDK would log each failure. This file runs again for each
// test file, and a process can install only one runtime.
globalThis.quietRuntime ??= Runtime.install({
  logger: new DefaultLogger('ERROR', () => {}),
  telemetryOptions: { logging: { filter: 'off', forward: {} } },
  shutdownSignals: [],
});
