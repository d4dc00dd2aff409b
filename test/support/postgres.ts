import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { chown, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { Kysely, PostgresDialect, sql } from 'kysely';
import pg from 'pg';

// PostgreSQL refuses to run as root.
const user = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};

/** The folder with PostgreSQL's programs: an installed one, or else conda-forge's. Undefined if neither can be had. */
export async function findPostgres() {
  const debian = await readdir('/usr/lib/postgresql').catch(() => []);
  const conda = join(tmpdir(), `temporal-saga-postgresql-${process.getuid()}`);
  const folders = [
    ...debian.map((version) => `/usr/lib/postgresql/${version}/bin`),
    ...process.env.PATH.split(delimiter),
    join(conda, 'bin'),
  ];
  const installed = () =>
    folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
  if (!installed())
    await execa({
      reject: false,
    })`micromamba create --yes --prefix ${conda} --override-channels -c conda-forge postgresql`;
  return installed();
}

/** Starts a throwaway PostgreSQL server on a free port. */
export async function startPostgres() {
  const bin = await findPostgres();
  if (!bin) throw new Error('Install PostgreSQL, or micromamba to have it fetched');
  const [folder, port] = [await mkdtemp(join(tmpdir(), 'saga-postgres-')), await getPort()];
  if (user.uid) await chown(folder, user.uid, user.gid);
  await execa({
    ...user,
    cwd: folder,
  })`${join(bin, 'initdb')} -D ${folder} -U saga --auth=trust --no-sync -E UTF8 --no-locale`;

  let server;
  async function start() {
    const settings = [
      'listen_addresses=127.0.0.1',
      'unix_socket_directories=',
      'max_prepared_transactions=50',
      'max_connections=200',
    ];
    const args = ['-D', folder, '-p', `${port}`, ...settings.flatMap((setting) => ['-c', setting])];
    server = spawn(join(bin, 'postgres'), args, {
      ...user,
      cwd: folder,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let log = '';
    await new Promise((resolve, reject) => {
      server.stderr.on(
        'data',
        (text) => (log = `${log}${text}`.slice(-2000)).includes('ready to accept') && resolve(log),
      );
      server.once('exit', () => reject(new Error(`PostgreSQL did not start: ${log}`)));
    });
  }
  const halt = (signal) => (server.kill(signal), once(server, 'exit'));
  await start();

  const admin = connect(port, 'postgres');
  const opened = [admin];
  return {
    port,
    url: `postgres://saga@127.0.0.1:${port}/postgres`,
    async createDatabase(name: string) {
      await sql`create database ${sql.id(name)}`.execute(admin);
      opened.push(connect(port, name));
      return opened.at(-1);
    },
    /** As after a crash: with no checkpoint, so that it recovers from its log. */
    restart: () => halt('SIGQUIT').then(start),
    async stop() {
      await Promise.all(opened.map((db) => db.destroy()));
      await halt('SIGQUIT');
      await rm(folder, { recursive: true });
    },
  };
}

function connect(port: number, database: string) {
  // An idle connection that breaks is simply replaced.
  const pool = new pg.Pool({ host: '127.0.0.1', port, user: 'saga', database }).on('error', () => {});
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}
