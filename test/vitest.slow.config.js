import base from '../vitest.config.js';

export default { test: { ...base.test, include: ['test/**/*.slow.test.ts'], exclude: [] } };
