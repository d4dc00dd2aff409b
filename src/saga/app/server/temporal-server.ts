import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { Connection } from '@temporalio/client';
import { TypedSearchAttributes } from '@temporalio/common';
import getPort from 'get-port';
import pRetry from 'p-retry';
import { attributes } from '../../model/protocol.js';
import { createIfAbsent } from './database-file.js';
import { testServer, type Tuning } from './server-tuning.js';
import { findTemporalCli } from './temporal-cli.js';
import { tuneIndexes } from './visibility-indexes.js';

export interface TemporalServerOptions {
  /** Default: a free one. */
  port?: number;
  /** Default: no Web UI. */
  uiPort?: number;
  /** Default: in memory. */
  file?: string;
  /** Default: quick, with timers that can be short. */
  tuning?: Tuning;
  extraArgs?: string[];
}

export interface TemporalServer {
  address: string;
  pid: number;
  /** Resolves when the server has ended, for whatever reason. */
  exited: Promise<unknown>;
  stop(): Promise<void>;
}

// The server ends when our end of its stdin closes, so it outlives us not even after `kill -9`.
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@"';
const START_TIMEOUT_MS = 60_000;

/** Below the ports that the system hands out by itself, one of which may be gone before the server binds it. */
const freePort = () => getPort({ port: randomInt(30_000, 32_768) });

/** Starts a real Temporal server on loopback. */
export async function startTemporal(options: TemporalServerOptions = {}): Promise<TemporalServer> {
  const { file, tuning } = options;
  if (file) await createIfAbsent(file, async (draft) => (await launch({ ...options, file: draft })).stop());
  if (file && tuning?.tunesIndexes) tuneIndexes(file);
  return launch(options);
}

async function launch(options: TemporalServerOptions): Promise<TemporalServer> {
  const { port = await freePort(), uiPort, file, tuning = testServer, extraArgs = [] } = options;
  const command = [
    [
      await findTemporalCli(),
      'server',
      'start-dev',
      '--ip',
      '127.0.0.1',
      '--port',
      `${port}`,
      '--log-level',
      'error',
    ],
    uiPort ? ['--ui-port', `${uiPort}`] : '--headless',
    file ? ['--db-filename', file] : [],
    file ? ['journal_mode=WAL', ...tuning.pragmas].flatMap((pragma) => ['--sqlite-pragma', pragma]) : [],
    // Known at once this way; registered later, they take seconds to reach every part of the server.
    Object.values(attributes).flatMap(({ name, type }) => [
      '--search-attribute',
      `${name}=${TypedSearchAttributes.toMetadataType(type)}`,
    ]),
    Object.entries(tuning.settings).flatMap(([key, value]) => [
      '--dynamic-config-value',
      `${key}=${JSON.stringify(value)}`,
    ]),
    extraArgs,
  ].flat();
  // Detached, so that Ctrl-C reaches us first and workers can drain before the server goes.
  const server = spawn('sh', ['-c', TETHER, 'temporal', ...command], {
    detached: true,
    env: { ...tuning.env, ...process.env },
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  // The cause comes first, and a long stack may follow.
  let complaints = '';
  server.stderr.setEncoding('utf8').on('data', (text) => (complaints = (complaints + text).slice(0, 2000)));
  const exited = once(server, 'exit');
  const stop = async () => {
    server.stdin.destroy();
    await exited;
  };

  const address = `127.0.0.1:${port}`;
  const shouldRetry = () => server.exitCode === null && server.signalCode === null;
  const patience = {
    retries: Infinity,
    maxRetryTime: START_TIMEOUT_MS,
    minTimeout: 50,
    factor: 1,
    shouldRetry,
  };
  await pRetry(() => probe(address), patience).catch(async () => {
    await stop();
    throw new Error(`Temporal did not start. ${complaints}`);
  });
  return { address, pid: server.pid!, exited, stop };
}

async function probe(address: string) {
  // Its own subchannel, or the back-off of one failed attempt would delay the next.
  const connection = Connection.lazy({
    address,
    interceptors: [],
    channelArgs: { 'grpc.use_local_subchannel_pool': 1, 'grpc.enable_http_proxy': 0 },
  });
  try {
    await connection.withDeadline(Date.now() + 5000, () =>
      connection.workflowService.describeNamespace({ namespace: 'default' }),
    );
  } finally {
    await connection.close();
  }
}
