import { assertServicesNamed } from '../orders/services.js';
import { loadConfig, type Config } from './config.js';
import { log } from './log.js';
import { runUntilStopped, type OnStop } from './process.js';

/** The frame of every long-running entry point. */
export function main(start: (config: Config, onStop: OnStop) => Promise<unknown>) {
  return runUntilStopped(async (onStop) => {
    const config = loadConfig();
    assertServicesNamed(config);
    log.level = config.LOG_LEVEL;
    await start(config, onStop);
  });
}
