import { existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger, type WorkflowBundleOption } from '@temporalio/worker';
import { withEncryption } from '../client/encryption.js';
import { sagaPlugin } from '../worker/plugin.js';
import { sdkVersion } from '../worker/preload.js';
import type { AppDefinition } from './define.js';

type Source = Pick<
  AppDefinition,
  'workflowsPath' | 'dataConverter' | 'workerOptions' | 'prebuiltFolder' | 'callStacks'
>;

/** Of the data converter, only its failure converter differs between settings, and that is in the bundle. */
const prebuiltPath = ({ prebuiltFolder, dataConverter }: Source) =>
  prebuiltFolder &&
  join(prebuiltFolder, `workflow-bundle${dataConverter?.failureConverterPath ? '.encrypted' : ''}.js`);

function build({ workflowsPath, dataConverter, workerOptions, callStacks }: Source) {
  return bundleWorkflowCode({
    ...workerOptions?.bundlerOptions,
    // As `Worker.create` does, since a worker's plugin may add to the bundle too.
    plugins: [sagaPlugin({ callStacks }), ...(workerOptions?.plugins ?? [])],
    workflowsPath: resolve(workflowsPath),
    workflowInterceptorModules: workerOptions?.interceptors?.workflowModules,
    payloadConverterPath: dataConverter?.payloadConverterPath,
    failureConverterPath: dataConverter?.failureConverterPath,
    logger: new DefaultLogger('ERROR'),
  });
}

/** Writes the bundles for a start with and without encryption into the app's `prebuiltFolder`. */
export async function prebuild(app: Source & { prebuiltFolder: string }) {
  const converters = app.dataConverter?.failureConverterPath
    ? [app.dataConverter]
    : [app.dataConverter, withEncryption([], app.dataConverter)];
  for (const source of converters.map((dataConverter) => ({ ...app, dataConverter })))
    await writeFile(prebuiltPath(source)!, (await build(source)).code);
}

/** A bundle works only with the SDK version that its first line names, and the user's may be newer than ours. */
function fitsSdk(codePath: string) {
  return readFileSync(codePath, 'utf8').split('\n', 1)[0]!.includes(JSON.stringify(sdkVersion()));
}

/** The prebuilt bundle if there is one, or else one that is made now. */
export async function workflowBundle(app: Source): Promise<WorkflowBundleOption> {
  const codePath = prebuiltPath(app);
  return codePath && existsSync(codePath) && fitsSdk(codePath) ? { codePath } : build(app);
}
