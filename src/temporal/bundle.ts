import { existsSync } from 'node:fs';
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

/** A build has its bundle ready. Run from source, it is made afresh, so it always matches the code. */
export async function workflowBundle(config: Config): Promise<WorkflowBundleOption> {
  const encrypted = config.ENCRYPTION_KEYS !== undefined;
  const codePath = prebuiltPath(encrypted);
  return existsSync(codePath) ? { codePath } : buildBundle(encrypted);
}
