import base from '../../vitest.config.js';

export default {
  test: {
    ...base.test,
    include: ['test/package/*.test.ts'],
    exclude: [],
    fileParallelism: false,
    testTimeout: 900_000,
  },
};
