// `temporal-saga/cli`: the `saga` command, for a program that adds its own default app or commands.
import { Command, CommanderError } from 'commander';
import type { AppDefinition } from '../app/define.js';
import { ApiError } from './api-client.js';
import { addAppCommands } from './app-commands.js';
import { printable } from './format.js';
import { EXIT_CODES_HELP, exitCodes } from './output.js';
import { addSagaCommands } from './saga-commands.js';

export { ApiClient } from './api-client.js';
export { markOf } from './format.js';
export { jsonValue, report } from './output.js';

export interface CliOptions {
  /** What runs where there is no config file. */
  defaultApp?(): Promise<AppDefinition>;
  addCommands?(program: Command): void;
}

/** Runs the command that the process was given, and sets its exit code. */
export async function runCli({ defaultApp, addCommands }: CliOptions = {}) {
  const program = new Command('saga')
    .description('Run and operate sagas. The token comes from OPERATOR_TOKEN or API_TOKEN.')
    .option('--config <file>', 'the app (default: saga.config.ts, .js or .mjs in this folder)')
    .option('--url <url>', 'the API (default: SAGA_URL, or HOST and PORT)')
    .option('--saga <name>', 'which saga, where there are several')
    .option('--json', 'print JSON')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', EXIT_CODES_HELP)
    .exitOverride();
  addAppCommands(program, defaultApp);
  addSagaCommands(program);
  addCommands?.(program);

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode && exitCodes.usage;
      return;
    }
    const { message, cause } = error as Error;
    const because = cause instanceof Error && !message.includes(cause.message) ? `: ${cause.message}` : '';
    console.error(`${message}${because}`.split('\n').map(printable).join('\n'));
    process.exitCode = error instanceof ApiError && error.status < 429 ? exitCodes.finding : exitCodes.failed;
  }
}
