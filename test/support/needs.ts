/** Whether tests that need `what` can run. In CI they must. */
export function needs(what: string, found: unknown): boolean {
  if (!found && process.env.CI) throw new Error(`${what} is not installed`);
  if (!found) console.warn(`Skipping the tests that need ${what}: it is not installed`);
  return Boolean(found);
}
