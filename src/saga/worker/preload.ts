import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';

/** The versions of the SDK on whose insides `skip-promise-stacks.ts` has been tested. */
const TESTED = /^1\.28\./;

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export const sdkVersion = (): string =>
  createRequire(import.meta.url)('@temporalio/worker/package.json').version;

/** The modules that a bundle evaluates once, and not for each run. The library keeps no state in its own. */
export const preloadModules = (keepsCallStacks: boolean, version = sdkVersion()) => [
  ...(!keepsCallStacks && TESTED.test(version) ? [beside('skip-promise-stacks')] : []),
  beside('../workflow'),
];
