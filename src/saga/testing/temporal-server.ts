import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import getPort from 'get-port';
import { findTemporalCli } from './temporal-cli.js';

/** What makes a server quick for sagas. `docs/performance.md` explains each. */
export const serverSettings = {
  'history.transferProcessorMaxPollRPS': 1000,
  'system.enableActivityEagerExecution': true,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

/** For tests: by default no timer, and so no retry, fires sooner than after a second. */
const testSettings = { ...serverSettings, 'history.timerProcessorMaxTimeShift': '20ms' };

export interface TemporalServerOptions {
  /** Default: a free one. */
  port?: number;
  /** Default: no Web UI. */
  uiPort?: number;
  /** Default: in memory. */
  file?: string;
  /** Dynamic configuration. Default: `serverSettings`, and timers that can be short. */
  settings?: Record<string, unknown>;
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

/** Starts a real Temporal server on loopback. */
export async function startTemporal(options: TemporalServerOptions = {}): Promise<TemporalServer> {
  const { port = await getPort(), uiPort, file, settings = testSettings, extraArgs = [] } = options;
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
    file ? ['--db-filename', file, '--sqlite-pragma', 'journal_mode=WAL'] : [],
    Object.entries(settings).flatMap(([key, value]) => [
      '--dynamic-config-value',
      `${key}=${JSON.stringify(value)}`,
    ]),
    extraArgs,
  ].flat();
  // Detached, so that Ctrl-C reaches us first and workers can drain before the server goes.
  const server = spawn('sh', ['-c', TETHER, 'temporal', ...command], {
    detached: true,
    stdio: ['pipe', 'ignore', 'pipe'],
  });
  let complaints = '';
  server.stderr.setEncoding('utf8').on('data', (text) => (complaints = (complaints + text).slice(-2000)));
  const exited = once(server, 'exit');
  const stop = async () => {
    server.stdin.destroy();
    await exited;
  };

  const address = `127.0.0.1:${port}`;
  const giveUpAt = Date.now() + START_TIMEOUT_MS;
  while (!(await serves(address))) {
    if (server.exitCode !== null || server.signalCode !== null || Date.now() > giveUpAt) {
      await stop();
      throw new Error(`Temporal did not start. ${complaints}`);
    }
    await setTimeout(50);
  }
  return { address, pid: server.pid!, exited, stop };
}

async function serves(address: string) {
  // Its own subchannel, or the back-off of one failed attempt would delay the next.
  const connection = Connection.lazy({
    address,
    interceptors: [],
    channelArgs: { 'grpc.use_local_subchannel_pool': 1 },
  });
  try {
    await connection.withDeadline(Date.now() + 5000, () =>
      connection.workflowService.describeNamespace({ namespace: 'default' }),
    );
    return true;
  } catch {
    return false;
  } finally {
    await connection.close();
  }
}
