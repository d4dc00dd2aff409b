import { ApplicationFailure, type LogLevel, type LogMetadata } from '@temporalio/common';
import { makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import getPort from 'get-port';
import { urlOf } from '../service/address.js';
import { log } from './log.js';

const MAX_PORTS = 10;

const levels = { TRACE: 'trace', DEBUG: 'debug', INFO: 'info', WARN: 'warn', ERROR: 'error' } as const;

function write(level: LogLevel, message: string, metadata?: LogMetadata) {
  // The SDK's own news is chatter. What a workflow or an activity logs is its author's.
  const isUsers = ['workflow', 'activity'].includes(metadata?.sdkComponent);
  const ours = level === 'INFO' && !isUsers ? 'debug' : levels[level];
  if (!log.isLevelEnabled(ours)) return;
  const { error, taskToken, ...meta } = metadata ?? {};
  // A failure's text may quote what a service said about a customer. Its type is enough for the log.
  const cause = error instanceof ApplicationFailure ? { code: error.type } : { err: error };
  log[ours]({ ...meta, ...cause }, message);
}

/** Sends the SDK's logs to ours and serves its metrics, the saga's among them. Returns their URL. */
export async function installRuntime(host: string, wantedPort: number): Promise<string> {
  // Only binding a port shows that it is free: another worker may take it between a check and its use.
  for (let port = wantedPort, tries = 1; ; port = await getPort({ host }), tries++) {
    try {
      install(`${host}:${port}`);
      return `${urlOf(host, port)}/metrics`;
    } catch (error) {
      if (tries === MAX_PORTS) throw error;
    }
  }
}

function install(bindAddress: string) {
  const at = (level: LogLevel) => (message: string, meta?: LogMetadata) => write(level, message, meta);
  Runtime.install({
    logger: {
      log: write,
      trace: at('TRACE'),
      debug: at('DEBUG'),
      info: at('INFO'),
      warn: at('WARN'),
      error: at('ERROR'),
    },
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
      metrics: {
        prometheus: {
          bindAddress,
          countersTotalSuffix: true,
        },
      },
    },
  });
}
