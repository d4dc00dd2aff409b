import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/cluster', 'test/package', '**/*.slow.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/quiet.ts',
    testTimeout: 90_000,
    hookTimeout: 90_000,
    expect: { poll: { timeout: 45_000, interval: 50 } },
    // Tests mostly wait for servers, so more can run than there are cores.
    maxWorkers: 3,
    // The Temporal SDK takes a second to load, so the files of a process share it.
    isolate: false,
    maxConcurrency: 8,
  },
});
