// Two test servers that others wrote. Each is installed once into the cache, and listens on loopback only.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { cleanEnv } from '../../support/program.js';
import { until } from '../../support/until.js';

const [STRIPE_MOCK, LOCALSTRIPE] = ['0.208.0', '1.15.10'];
const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'temporal-saga');

/** Undefined if it cannot be built. */
export async function findStripeMock() {
  const GOBIN = join(cache, `stripe-mock-${STRIPE_MOCK}`);
  const program = join(GOBIN, 'stripe-mock');
  try {
    if (!existsSync(program))
      await execa({ env: { GOBIN } })`go install github.com/stripe/stripe-mock@v${STRIPE_MOCK}`;
    return program;
  } catch (error) {
    console.warn(error.message);
  }
}

/** The Python of a virtual environment with localstripe. Undefined if none can be made. */
export async function findLocalstripe() {
  const folder = join(cache, `python-localstripe-${LOCALSTRIPE}`);
  const python = join(folder, 'bin/python');
  if (!(await execa({ reject: false })`${python} -c ${'import localstripe.server'}`).failed) return python;
  try {
    await execa`python3 -m venv --clear ${folder}`;
    await execa`${python} -m pip install localstripe==${LOCALSTRIPE}`;
    return python;
  } catch (error) {
    console.warn(error.message);
  }
}

async function serve(program: string, argsFor: (port: number) => string[]) {
  const port = await getPort({ host: '127.0.0.1' });
  const child = spawn(program, argsFor(port), { env: cleanEnv, stdio: ['ignore', 'ignore', 'inherit'] });
  const [url, exited] = [`http://127.0.0.1:${port}`, once(child, 'exit')];
  await until(() => child.exitCode !== null || fetch(url).then(Boolean, () => false));
  if (child.exitCode !== null) throw new Error(`${program} has exited`);
  return { url, key: 'sk_test_madeUp', stop: async () => void (child.kill('SIGKILL'), await exited) };
}

// Without an address of its own, HTTPS may listen on every interface.
export const startStripeMock = (program: string) =>
  serve(program, (port) => ['-http-addr', `127.0.0.1:${port}`, '-https-addr', '127.0.0.1:0']);

// Its own command binds every interface, and saves its books in one file that all its instances share.
const LOCALSTRIPE_ON_LOOPBACK = `
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host='127.0.0.1', port=int(sys.argv[1]))
`;

export const startLocalstripe = (python: string) =>
  serve(python, (port) => ['-c', LOCALSTRIPE_ON_LOOPBACK, `${port}`]);
