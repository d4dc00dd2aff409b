import type { Command } from 'commander';
import type { AppDefinition } from '../app/define.js';
import { runApp, runProgram } from '../app/run.js';
import { loadSettings } from '../app/settings.js';
import { diagramOf } from '../client/diagram.js';
import { SetupError } from '../model/setup-error.js';
import { loadConfigFile } from './config-file.js';
import { printable } from './format.js';
import { mermaidOf } from './mermaid.js';
import { chosen, moment, print, report } from './output.js';

/** The commands that need the app itself. Each loads what it needs, so that the others start quickly. */
export function addAppCommands(program: Command, defaultApp?: () => Promise<AppDefinition>) {
  async function definition() {
    const found = (await loadConfigFile(program.opts().config)) ?? (await defaultApp?.());
    if (!found)
      throw new SetupError('There is no saga.config.ts here. Pass --config, or write one with saga init');
    return found;
  }
  const configured = async () =>
    (await import('../app/app.js')).configure(await definition(), loadSettings());

  program
    .command('init')
    .description('write a small saga, its config and its fault test into this folder')
    .action(async () => {
      const { files, text } = await (await import('./init.js')).init();
      print(program, { files }, text);
    });

  const roles = {
    start: 'run Temporal, a worker, the API and the console, with data in .data/',
    api: 'run the API and the console',
    worker: 'run the workflows and activities',
  };
  for (const role of ['start', 'api', 'worker'] as const)
    program
      .command(role)
      .description(roles[role])
      .action(() => runApp(role, definition));

  program
    .command('console')
    .description("run the console and the operator's routes; with no config, for the sagas in a namespace")
    .action(() =>
      runProgram(async (settings, onStop) =>
        (await import('../app/roles.js')).consoleAlone(
          await loadConfigFile(program.opts().config),
          settings,
          onStop,
        ),
      ),
    );

  program
    .command('alerts')
    .description("print the app's alert rules for Prometheus")
    .action(async () => {
      const { alertRules } = await import('../http/alert-rules.js');
      process.stdout.write(alertRules((await definition()).sagas));
    });

  program
    .command('diagram')
    .description("print a saga's steps, undos and commit as a Mermaid flowchart")
    .action(async () => {
      const saga = chosen(program, (await definition()).sagas, ({ name }) => name);
      if (!saga.steps) throw new SetupError(`The saga ${saga.name} has no steps in its definition`);
      const steps = diagramOf(saga).filter(({ onlyIfRun }) => !onlyIfRun);
      print(program, { steps }, mermaidOf(steps).trimEnd());
    });

  program
    .command('reconcile')
    .description("compare the saga logs with the providers' books; changes nothing")
    .option('--since <time>', 'leave out older sagas, such as 2027-01-31', moment)
    .action(async ({ since }) =>
      (await import('./reconcile.js')).reconcileAll(program, await configured(), since),
    );

  program
    .command('replay')
    .description("replay the namespace's open runs against this code, before a deploy")
    .option('--closed', 'closed runs too')
    .action(async (options) => {
      const result = await (await import('./replay.js')).replay(await configured(), options);
      report(program, result, result.failures, [
        ...result.failures.map(({ workflowId, error }) => printable(`${workflowId}: ${error}`)),
        `Runs replayed: ${result.replayed}. Failed: ${result.failures.length}.`,
        ...(result.notBegun
          ? [`Runs that have run no code, as placeholders have not, and so cannot fail: ${result.notBegun}.`]
          : []),
      ]);
    });
}
