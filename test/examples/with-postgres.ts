// Runs a command with a throwaway server at POSTGRES_URL.
import { execa } from 'execa';
import { startPostgres } from '../support/postgres.js';

const [command, ...args] = process.argv.slice(2);
const postgres = await startPostgres();
const env = { POSTGRES_URL: postgres.url };
const { exitCode = 1 } = await execa(command, args, { env, stdio: 'inherit', reject: false });
await postgres.stop();
process.exitCode = exitCode;
