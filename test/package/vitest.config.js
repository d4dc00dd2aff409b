import base from '../../vitest.config.js';

export default {
  test: { ...base.test, include: ['test/package/*.test.ts'], exclude: [], testTimeout: 900_000 },
};
