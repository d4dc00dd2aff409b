import { existsSync } from 'node:fs';
import type { DataConverter } from '@temporalio/common';
import { allWithNames, withNames, type NamedSaga } from '../client/definition.js';
import { withEncryption } from '../client/encryption.js';
import { mistakeIn } from '../model/policy.js';
import { SetupError } from '../model/setup-error.js';
import { withChildren } from './children.js';
import type { AppDefinition } from './define.js';
import { withSettings, type Settings } from './settings.js';

/** A definition, checked and with the settings applied. */
export interface App extends AppDefinition {
  sagas: NamedSaga[];
  taskQueues: string[];
  dataConverter: DataConverter;
  settings: Settings;
}

export function configure(definition: AppDefinition, settings: Settings): App {
  const { workflowsPath, activities } = definition;
  if (!Array.isArray(definition.sagas) || definition.sagas.length === 0)
    throw new SetupError('The config has no sagas');
  if (!activities) throw new SetupError('The config has no activities');
  if (typeof workflowsPath !== 'string' || !existsSync(workflowsPath))
    throw new SetupError(`workflowsPath: there is no file ${workflowsPath}`);
  // An app's own workers run each of its sagas, so each has a task queue, whoever starts it.
  const queued = definition.sagas.map((saga) => ({
    ...saga,
    taskQueue: withNames({ ...saga, canStart: true }).taskQueue,
  }));
  const sagas = allWithNames(withChildren(queued)).map((saga) => withSettings(saga, settings));
  for (const { name, policy = {} } of sagas) {
    const mistake = mistakeIn(policy);
    if (mistake) throw new SetupError(`The policy of the saga ${name}: ${mistake}`);
  }
  const taskQueues = [...new Set(sagas.flatMap(({ taskQueue }) => taskQueue ?? []))];
  const dataConverter = withEncryption(settings.ENCRYPTION_KEYS, definition.dataConverter);
  return { ...definition, sagas, taskQueues, dataConverter, settings };
}
