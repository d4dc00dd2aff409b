import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';

const VERSION = '1.7.0';
// Later versions cannot be built with `go install`.
const GO_VERSION = '1.5.1';

/** Each source installs into an empty folder, and returns the program's path. */
const sources: Record<string, (folder: string) => Promise<string>> = {
  async 'conda-forge'(folder) {
    const prefix = join(folder, 'env');
    await execa`micromamba create --yes --prefix ${prefix} --override-channels -c conda-forge temporalio-cli=${VERSION}`;
    return join(prefix, 'bin/temporal');
  },
  async "the SDK's download"(folder) {
    const { TestWorkflowEnvironment } = await import('@temporalio/testing');
    const executable = { type: 'cached-download', version: `v${VERSION}`, downloadDir: folder } as const;
    await (
      await TestWorkflowEnvironment.createLocal({ server: { executable, startupTimeout: '60s' } })
    ).teardown();
    return join(folder, ...(await readdir(folder)).slice(0, 1));
  },
  async 'go install'(folder) {
    await execa({ env: { GOBIN: folder } })`go install github.com/temporalio/cli/cmd/temporal@v${GO_VERSION}`;
    return join(folder, 'temporal');
  },
};

/** The path of Temporal's CLI, which holds a server and the Web UI. Installs it into the user's cache once. */
export async function findTemporalCli(): Promise<string> {
  const given = process.env.TEMPORAL_CLI_PATH;
  if (given && !existsSync(given)) throw new Error(`TEMPORAL_CLI_PATH: there is no file ${given}`);
  if (given) return given;

  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'temporal-saga');
  const link = join(cache, `temporal-${VERSION}`);
  if (existsSync(link)) return link;

  await mkdir(cache, { recursive: true });
  const failures: string[] = [];
  for (const [name, install] of Object.entries(sources)) {
    const folder = await mkdtemp(join(cache, 'install-'));
    try {
      console.error(`Getting Temporal's CLI, once, through ${name}…`);
      // The link appears in one step, so a half-finished install is never used.
      await symlink(await install(folder), join(folder, 'link'));
      await rename(join(folder, 'link'), link);
      return link;
    } catch (error) {
      failures.push(`${name}: ${String(error).split('\n')[0]}`);
      await rm(folder, { recursive: true, force: true });
    }
  }
  throw new Error(
    `Could not get Temporal's CLI. Install it (https://docs.temporal.io/cli) and set TEMPORAL_CLI_PATH.\n${failures.join('\n')}`,
  );
}
