import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { startPostgres } from '../support/postgres.js';
import { findTemporalCli } from '../../src/saga/app/server/temporal-cli.js';
import { root } from '../support/program.js';
import { scratchFolder } from '../support/shop.js';

const VERSION = '1.31.2';

/** Temporal on PostgreSQL, from the programs, scripts and settings that compose uses. Building it needs Go. */
export async function startCluster(onStop) {
  const built = join(homedir(), '.cache/temporal-saga', `server-${VERSION}`);
  if (!existsSync(join(built, 'sql'))) {
    const packages = ['server', 'tools/sql'].map((name) => `go.temporal.io/server/cmd/${name}@v${VERSION}`);
    await execa({ env: { GOBIN: built } })`go install ${packages}`;
  }
  const bin = await scratchFolder(onStop);
  await symlink(join(built, 'sql'), join(bin, 'temporal-sql-tool'));
  await symlink(await findTemporalCli(), join(bin, 'temporal'));
  const script = (name, env) =>
    execa({ env: { ...env, PATH: `${bin}:${process.env.PATH}` } })`sh deploy/${name}`;

  const postgres = await startPostgres();
  onStop(postgres.stop);
  const sqlEnv = {
    SQL_PLUGIN: 'postgres12',
    SQL_HOST: '127.0.0.1',
    SQL_PORT: `${postgres.port}`,
    SQL_USER: 'saga',
  };
  // Compose runs each script again on every start.
  for (let time = 0; time < 2; time++) await script('set-up-schema.sh', sqlEnv);

  const env = {
    ...{
      DB: 'postgres12_pgx',
      POSTGRES_SEEDS: '127.0.0.1',
      DB_PORT: `${postgres.port}`,
      POSTGRES_USER: 'saga',
      POSTGRES_PWD: 'unused',
    },
    ...{ BIND_ON_IP: '127.0.0.1', TEMPORAL_BROADCAST_ADDRESS: '127.0.0.1', NUM_HISTORY_SHARDS: '16' },
    FRONTEND_GRPC_PORT: `${await getPort()}`,
    DYNAMIC_CONFIG_FILE_PATH: join(root, 'deploy/dynamic-config.yaml'),
  };
  const server = spawn(join(built, 'server'), ['--allow-no-auth', 'start'], {
    env,
    cwd: bin,
    stdio: 'ignore',
  });
  onStop(() => server.kill('SIGKILL'));

  const address = `127.0.0.1:${env.FRONTEND_GRPC_PORT}`;
  for (let time = 0; time < 2; time++)
    await script('set-up-namespace.sh', { TEMPORAL_ADDRESS: address, RETENTION_DAYS: '3650' });
  return { address, postgres };
}
