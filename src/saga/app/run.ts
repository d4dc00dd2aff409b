// The ways to run an app. They load the Temporal SDK only when called, so that a config is quick to import.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AppDefinition } from './define.js';
import { freePorts } from './free-ports.js';
import { log } from './log.js';
import { runUntilStopped, shutdownSteps, type OnStop } from './process.js';
import { loadSettings, type Settings } from './settings.js';

/** A function is called inside the run, so that a wrong setting which it finds is shown like any other. */
export type AppSource = AppDefinition | (() => AppDefinition | Promise<AppDefinition>);

const load = (source: AppSource) => (typeof source === 'function' ? source() : source);

/** The frame of a long-running program: it reads the settings, and drains on SIGINT or SIGTERM. */
export function runProgram(start: (settings: Settings, onStop: OnStop) => Promise<unknown>) {
  return runUntilStopped(async (onStop) => {
    const settings = loadSettings();
    log.level = settings.LOG_LEVEL;
    await start(settings, onStop);
  });
}

/** Runs this process as `saga start`, `saga api` or `saga worker` does. */
export function runApp(role: 'start' | 'api' | 'worker', source: AppSource) {
  return runProgram(async (settings, onStop) => {
    const definition = await load(source);
    await (await import('./roles.js'))[role](definition, settings, onStop);
  });
}

/** Starts all that `saga start` does, for a script. A process can do so once. */
export async function startApp(definition: AppDefinition, environment = process.env) {
  const [{ configure }, { startStack }] = await Promise.all([import('./app.js'), import('./stack.js')]);
  const settings = loadSettings(environment);
  log.level = settings.LOG_LEVEL;
  const { onStop, stop } = shutdownSteps();
  try {
    const { url, running } = await startStack(configure(definition, settings), onStop);
    // The server's end is no failure once `stop` has asked for it.
    running.catch(() => {});
    return { url, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/**
 * Runs an app on free ports and new data while `use` calls its API, as a demo does. It takes only the given
 * settings, so it reaches no real server. It sets this process's `DATA_DIR`, for activities that keep files.
 */
export async function withThrowawayApp(
  source: AppDefinition | ((env: NodeJS.ProcessEnv) => AppDefinition),
  use: (url: string, env: NodeJS.ProcessEnv) => Promise<unknown>,
  given: NodeJS.ProcessEnv = {},
) {
  const DATA_DIR = (process.env.DATA_DIR = await mkdtemp(join(tmpdir(), 'saga-')));
  const env = {
    ...(await freePorts()),
    DATA_DIR,
    LOG_LEVEL: 'silent',
    TEMPORAL_CONFIG_FILE: join(DATA_DIR, 'none'),
    ...given,
  };
  try {
    const { url, stop } = await startApp(typeof source === 'function' ? source(env) : source, env);
    await use(url, env).finally(stop);
  } finally {
    await rm(DATA_DIR, { recursive: true });
  }
}

/** Writes an app's workflow bundles into its `prebuiltFolder`. Call it from your build. */
export async function prebuild(definition: AppDefinition & { prebuiltFolder: string }) {
  await (await import('./bundle.js')).prebuild(definition);
}
