#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ApiError } from './cli/api-client.js';
import { addCheckCommands } from './cli/check-commands.js';
import { printable } from './cli/format.js';
import { addOrderCommands } from './cli/order-commands.js';
import { EXIT_CODES_HELP, exitCodes } from './cli/output.js';
import { loadConfig } from './common/config.js';

const program = new Command('saga')
  .description('Run and operate the order service. The token comes from OPERATOR_TOKEN or API_TOKEN.')
  .option('--url <url>', 'the order API (default: SAGA_URL, or HOST and PORT)')
  .option('--json', 'print JSON')
  .configureHelp({ showGlobalOptions: true })
  .addHelpText('after', EXIT_CODES_HELP)
  .exitOverride();

// Commands that need the Temporal SDK load it themselves, so that the others start quickly.
program
  .command('start')
  .description('run Temporal, the stand-in services, a worker and the API, with data in .data/')
  .action(async () => (await import('./cli/start.js')).start());
program
  .command('demo')
  .description('place four orders, and print their saga logs and the books')
  .action(async () => (await import('./cli/demo.js')).demo(loadConfig()));
addOrderCommands(program);
addCheckCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode && exitCodes.usage;
  } else {
    const { message, cause } = error as Error;
    const because = cause instanceof Error && !message.includes(cause.message) ? `: ${cause.message}` : '';
    console.error(`${message}${because}`.split('\n').map(printable).join('\n'));
    process.exitCode = error instanceof ApiError && error.status < 429 ? exitCodes.finding : exitCodes.failed;
  }
}
