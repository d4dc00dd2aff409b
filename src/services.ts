import { log } from './common/log.js';
import { main } from './common/main.js';
import { STAND_IN_NOTICE, startServices } from './services/start.js';

await main(async (config, onStop) => {
  await startServices(config, onStop);
  log.info({ firstPort: config.SERVICES_PORT, notice: STAND_IN_NOTICE }, 'Services ready');
});
