import { Client, Connection, type ConnectionLike } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { SetupError } from '../model/setup-error.js';
import { proxyFor } from '../service/proxy.js';
import type { Settings } from './settings.js';

type Address = Pick<Settings, 'env' | 'EMBEDDED_TEMPORAL_PORT'>;

/** Temporal's own settings: address, namespace, API key, TLS and profiles. */
export function temporalSettings({ env, EMBEDDED_TEMPORAL_PORT }: Address) {
  try {
    const { namespace = 'default', connectionOptions } = loadClientConnectConfig({
      overrideEnvVars: env,
    });
    const address = connectionOptions.address ?? `127.0.0.1:${EMBEDDED_TEMPORAL_PORT}`;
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
export function clientFor(
  settings: Address,
  dataConverter: DataConverter,
  connection?: ConnectionLike,
): Client {
  const { namespace, connectionOptions } = temporalSettings(settings);
  return new Client({
    namespace,
    dataConverter,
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

/** For a command, which should not wait for Temporal as a worker does. */
export function assertReachable(client: Client) {
  return client.connection.ensureConnected().catch((cause: unknown) => {
    throw new SetupError('Temporal does not answer. Start it, or check the TEMPORAL_* settings', { cause });
  });
}
