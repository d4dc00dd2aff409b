import { log, runProgram } from './saga/app/index.js';
import { STAND_IN_NOTICE, startServices } from './services/start.js';
import { loadConfig } from './shop/settings.js';

await runProgram(async (_settings, onStop) => {
  const config = loadConfig();
  await startServices(config, onStop);
  log.info({ firstPort: config.SERVICES_PORT, notice: STAND_IN_NOTICE }, 'Services ready');
});
