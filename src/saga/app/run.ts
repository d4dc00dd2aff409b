// The ways to run an app. They load the Temporal SDK only when called, so that a config is quick to import.
import type { AppDefinition } from './define.js';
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

/** Starts all that `saga start` does, for a script or a demo. A process can do so once. */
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

/** Writes an app's workflow bundles into its `prebuiltFolder`. Call it from your build. */
export async function prebuild(definition: AppDefinition & { prebuiltFolder: string }) {
  await (await import('./bundle.js')).prebuild(definition);
}
