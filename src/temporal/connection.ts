import { Client, Connection, type ConnectionLike } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import type { Config } from '../common/config.js';
import { SetupError } from '../common/process.js';
import { proxyFor } from '../saga/service/proxy.js';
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

/** The proxy through which Temporal is reached, if any, in the form that the worker's connection takes. */
export function proxyTo(address: string) {
  const proxy = proxyFor(`https://${address}`);
  if (!proxy) return undefined;
  const { hostname, port, username, password } = new URL(proxy);
  const basicAuth = username
    ? { username: decodeURIComponent(username), password: decodeURIComponent(password) }
    : undefined;
  return { type: 'http-connect', targetHost: `${hostname}:${port || 80}`, basicAuth } as const;
}

/** Without a `connection`, it makes one that connects on first use and soon after any outage. */
export function clientFor(config: Config, connection?: ConnectionLike): Client {
  const { namespace, connectionOptions } = temporalSettings(config);
  return new Client({
    namespace,
    dataConverter: dataConverterFor(config),
    connection:
      connection ??
      Connection.lazy({
        ...connectionOptions,
        channelArgs: {
          'grpc.max_reconnect_backoff_ms': 1000,
          // Left to itself, gRPC sends even loopback through the proxy.
          'grpc.enable_http_proxy': Number(!!proxyTo(connectionOptions.address)),
        },
      }),
  });
}
