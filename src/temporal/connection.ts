import { Client, Connection, type ConnectionLike } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Config } from '../common/config.js';
import { SetupError } from '../common/process.js';
import { dataConverterFor } from './encryption.js';

/** Temporal's own settings: address, namespace, API key, TLS and profiles. */
export function temporalSettings(config: Config) {
  try {
    const { namespace = 'default', connectionOptions } = loadClientConnectConfig({
      overrideEnvVars: config.env,
    });
    const address = connectionOptions.address ?? `127.0.0.1:${config.EMBEDDED_TEMPORAL_PORT}`;
    return {
      namespace,
      external: !!connectionOptions.address,
      connectionOptions: { ...connectionOptions, address },
    };
  } catch (error) {
    throw new SetupError(`TEMPORAL_* settings: ${(error as Error).message}`);
  }
}

/** Without a `connection`, it makes one that connects on first use and soon after any outage. */
export function clientFor(config: Config, connection?: ConnectionLike): Client {
  const { namespace, connectionOptions } = temporalSettings(config);
  return new Client({
    namespace,
    dataConverter: dataConverterFor(config),
    connection:
      connection ??
      Connection.lazy({ ...connectionOptions, channelArgs: { 'grpc.max_reconnect_backoff_ms': 1000 } }),
  });
}
