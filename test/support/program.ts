import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { until } from './until.js';

export const root = fileURLToPath(new URL('../..', import.meta.url));

const MAX_OUTPUT = 5_000_000;

/** The environment of a machine on which nothing of ours is set. */
export const cleanEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(PATH|HOME|XDG_CACHE_HOME|TEMPORAL_CLI_PATH)$/.test(name)),
);

/** Starts a long-running program, and resolves once it says that it is ready. */
export async function startProgram(command: string[], env, cwd = root) {
  const child = spawn(command[0], command.slice(1), { cwd, env: { ...cleanEnv, ...env } });
  const exited = once(child, 'exit');
  const program = {
    pid: child.pid,
    output: '',
    /** Resolves to the exit code. */
    stop: async (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), (await exited)[0]),
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      if (program.output.length < MAX_OUTPUT) program.output += text;
    });
  }
  await until(
    () => program.output,
    (output) => /\bready\b/.test(output) || child.exitCode !== null,
  );
  if (child.exitCode !== null) throw new Error(`${command.join(' ')} exited: ${program.output}`);
  return program;
}

/** `api`, `worker` or `services` alone, or `start` for all that the settings leave to it. */
export const startPart = (part, env) =>
  startProgram(
    [process.execPath, ...(part === 'start' ? ['dist/cli.js', 'start'] : [`dist/${part}.js`])],
    env,
  );
