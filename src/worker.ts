import { log } from './common/log.js';
import { main } from './common/main.js';
import { clientFor } from './temporal/connection.js';
import { assertKeysFit } from './temporal/key-check.js';
import { warnOfShortRetention } from './temporal/retention.js';
import { installRuntime } from './temporal/runtime.js';
import { connectWorker, startWorker } from './temporal/worker.js';

await main(async (config, onStop) => {
  const metricsUrl = await installRuntime(config);
  const connection = await connectWorker(config, onStop);
  const client = clientFor(config, connection);
  await assertKeysFit(client, config);
  await warnOfShortRetention(client, config.RETENTION_DAYS);
  const { running } = await startWorker(config, onStop, connection);
  log.info({ metricsUrl }, 'Worker ready');
  await running;
});
