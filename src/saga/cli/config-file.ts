import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { AppDefinition } from '../app/define.js';
import { SetupError } from '../model/setup-error.js';

export const CONFIG_NAMES = ['saga.config.ts', 'saga.config.mts', 'saga.config.js', 'saga.config.mjs'];

/** The app in the given file or in the current folder's config, if there is one. TypeScript runs as it is. */
export async function loadConfigFile(given?: string): Promise<AppDefinition | undefined> {
  const file = given ?? CONFIG_NAMES.find((name) => existsSync(name));
  if (!file) return undefined;
  if (!existsSync(file)) throw new SetupError(`--config: there is no file ${file}`);
  const { createJiti } = await import('jiti');
  const definition = await createJiti(import.meta.url).import<AppDefinition | undefined>(resolve(file), {
    default: true,
  });
  if (!definition?.sagas)
    throw new SetupError(
      `${file} must have a default export: defineApp({ workflowsPath, activities, sagas })`,
    );
  return definition;
}
