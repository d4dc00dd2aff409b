import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keyOf } from '../../src/saga/model/call.js';

test('a key fits in a header, and belongs to one step alone', () => {
  const part = fc.string({
    unit: fc.constantFrom('a', ':', '%', '3', 'A', ' ', 'я', '😀'),
    minLength: 1,
    maxLength: 4,
  });
  const owners = new Map();
  const property = fc.property(part, part, fc.option(part, { nil: undefined }), (...owner) => {
    const key = keyOf(...owner);
    expect(key).toMatch(/^[\x21-\x7e]+$/);
    expect(owners.get(key) ?? owner).toEqual(owner);
    expect(key.split(':').map(decodeURIComponent)).toEqual(owner.filter(Boolean));
    owners.set(key, owner);
  });
  fc.assert(property, { seed: 1043, numRuns: 1000 });
});
