import { startApi } from './api/start.js';
import { log } from './common/log.js';
import { main } from './common/main.js';
import { clientFor } from './temporal/connection.js';
import { assertKeysFit } from './temporal/key-check.js';
import { warnOfShortRetention } from './temporal/retention.js';

await main(async (config, onStop) => {
  const client = clientFor(config);
  await assertKeysFit(client, config);
  const { url, sagas } = await startApi(config, onStop, client);
  log.info({ url }, 'API ready');
  // The API serves 503 while Temporal is away, and prepares again with the first order.
  await Promise.all([sagas.prepare(), warnOfShortRetention(client, config.RETENTION_DAYS)]).catch(
    (error: Error) => log.warn({ cause: error.message }, 'Temporal is not ready for orders'),
  );
});
