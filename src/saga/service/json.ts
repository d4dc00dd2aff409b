import { isInteger, parse } from 'lossless-json';

const parseNumber = (digits: string) =>
  isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? digits : Number(digits);

/**
 * A service's body: undefined if there is none, and its text if it is not JSON. A whole number that
 * JavaScript would round, as many ids are, becomes a string.
 */
export function parseBody(text: string, reviver?: (key: string, value: unknown) => unknown): unknown {
  if (!text.trim()) return undefined;
  try {
    return parse(text, reviver, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  } catch {
    return text;
  }
}
