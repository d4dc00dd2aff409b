import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger, type WorkflowBundleOption } from '@temporalio/worker';
import type { Config } from '../common/config.js';
import { failureConverterPath } from './encryption.js';

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));

export const prebuiltPath = (encrypted: boolean) =>
  beside(`../workflow-bundle${encrypted ? '.encrypted' : ''}.js`);

export function buildBundle(encrypted: boolean) {
  return bundleWorkflowCode({
    workflowsPath: beside('../workflows'),
    failureConverterPath: encrypted ? failureConverterPath : undefined,
    // Evaluated once, not for each order. The library keeps no state in its modules.
    preloadModules: [beside('skip-promise-stacks'), beside('../saga/workflow')],
    logger: new DefaultLogger('ERROR'),
  });
}

/** A bundle works only with the SDK version that its first line names, and the user's may be newer than ours. */
function fitsSdk(codePath: string) {
  const { version } = createRequire(import.meta.url)('@temporalio/worker/package.json');
  return readFileSync(codePath, 'utf8').split('\n', 1)[0]!.includes(JSON.stringify(version));
}

/** A build has its bundle ready. Run from source, it is made afresh, so it always matches the code. */
export async function workflowBundle(config: Config): Promise<WorkflowBundleOption> {
  const encrypted = config.ENCRYPTION_KEYS !== undefined;
  const codePath = prebuiltPath(encrypted);
  return existsSync(codePath) && fitsSdk(codePath) ? { codePath } : buildBundle(encrypted);
}
