import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import pMap from 'p-map';
import type { StateBody } from '../http/schemas.js';
import { hasEnded, ON_HOLD, statuses } from '../model/state.js';
import { ApiClient, ApiError, type SagaApi } from './api-client.js';
import { formatRows, table } from './format.js';
import { chosen, exitCodes, jsonValue, print, wholeNumber } from './output.js';

const POLL_MS = 300;

const isAtRest = (state: StateBody) => hasEnded(state) || state.status === 'needs_attention';

function exitBy({ status }: StateBody) {
  process.exitCode = status === 'confirmed' ? 0 : exitCodes[status === 'compensating' ? 'pending' : status];
}

/** The commands that go through the API. They need no config, since the API says what it serves. */
export function addSagaCommands(program: Command) {
  const connect = async () =>
    chosen(program, await new ApiClient(process.env, program.opts().url).sagas(), ({ info }) => info.name);
  const show = (saga: SagaApi, state: StateBody, before = '') =>
    print(program, state, before + saga.format(state));
  const signed = (name: string) =>
    program.command(name).option('--by <name>', 'who you are, for the log', process.env.USER);
  const act = (action: Parameters<SagaApi['act']>[1]) => async (id: string, body: object) => {
    const saga = await connect();
    show(saga, await saga.act(id, action, body));
  };

  program
    .command('place [file]')
    .description('start a saga with the JSON in a file, or on standard input')
    .option('--wait <seconds>', 'how long to wait for its end', wholeNumber, 30)
    .action(async (file = '-', { wait }) => {
      const input = await buffer(file === '-' ? process.stdin : createReadStream(file));
      const saga = await connect();
      // The API's own wait would sit out a saga that needs a person.
      let state = await saga.place(input, Math.min(wait, 1));
      if (wait > 1 && !hasEnded(state)) state = await saga.settled(state.id, (wait - 1) * 1000, hasEnded);
      show(saga, state);
      exitBy(state);
    });

  program
    .command('show <id>')
    .description("show a saga's state and log")
    .action(async (id) => {
      const saga = await connect();
      show(saga, await saga.show(id));
    });

  program
    .command('list')
    .description('list sagas: unfinished ones first, then the most recently ended')
    .addOption(new Option('--status <status>').choices(statuses))
    .option('--waiting', 'only those that wait for a decision, an event or a pending step')
    .option('--limit <count>', 'how many at most', wholeNumber, 50)
    .action(async (filter) => {
      const saga = await connect();
      const rows = await saga.list(filter);
      print(program, { [saga.info.listKey]: rows }, formatRows(saga.info, rows));
    });

  program
    .command('watch <id>')
    .description('show each change to a saga, until it ends or needs attention')
    .action(async (id) => {
      const saga = await connect();
      for (let shown = ''; ; await setTimeout(POLL_MS)) {
        const state = await saga.show(id);
        if (JSON.stringify(state) !== shown) show(saga, state, shown && '\n');
        shown = JSON.stringify(state);
        if (isAtRest(state)) return exitBy(state);
      }
    });

  program.command('cancel <id>').description('undo a saga that has not committed').action(act('cancel'));

  program
    .command('deliver <id>')
    .description('give an event step its value, or ask a pending step again now')
    .requiredOption('--step <step>', 'the step')
    .option('--item <item>', 'for a step in a loop')
    .option('--result <json>', 'what the flow gets from an event step', jsonValue)
    .action(act('deliver'));

  signed('retry [id]')
    .description('try what is open again, now')
    .option('--all', 'every saga that needs attention, except those on hold')
    .option('--note <text>', 'why')
    .action(async (id, { all, ...signature }, command: Command) => {
      if (!id === !all) command.error('error: give an id or --all');
      const saga = await connect();
      if (id)
        return show(
          saga,
          await saga.act(id, 'retry', signature),
          'Retry accepted; saga watch follows it. As it stands:\n',
        );
      const { noun, listKey } = saga.info;
      const results = await retryAll(saga, signature);
      const rows = results.map(({ id, result, error }) => [id, error ?? result]);
      print(
        program,
        { [listKey]: results },
        rows.length > 0 ? table([noun.toUpperCase(), 'RESULT'], rows) : `No ${noun} needs attention.`,
      );
      if (results.some(({ error }) => error)) process.exitCode = exitCodes.finding;
    });

  signed('hold <id>')
    .description('stop trying until a retry, before you settle something by hand')
    .option('--note <text>', 'why')
    .action(act('hold'));

  signed('resolve <id>')
    .description('decide an approval, or record that a step was settled by hand')
    .requiredOption('--step <step>', 'the step that is open or waiting')
    .requiredOption('--note <text>', 'what you did, or why you decided so')
    .option('--item <item>', 'for a step in a loop')
    .addOption(
      new Option('--outcome <outcome>', 'for an approval, or a step that decides the direction').choices([
        'done',
        'refused',
      ]),
    )
    .option('--result <json>', "what the flow gets as the step's result", jsonValue)
    .option('--then-undo', 'accept that a step resolved as done is undone, since the saga is')
    .action(act('resolve'));
}

async function retryAll(saga: SagaApi, signature: object) {
  async function retry({ id }: { id: string }): Promise<{ id: string; result: string; error?: string }> {
    try {
      // Somebody may be settling a held saga by hand right now.
      await saga.act(id, 'retry', { ...signature, unlessHeld: true });
      return { id, result: 'retried' };
    } catch (error) {
      if (error instanceof ApiError && error.message === ON_HOLD) return { id, result: 'left on hold' };
      return { id, result: 'failed', error: (error as Error).message };
    }
  }
  return pMap(await saga.list({ status: 'needs_attention' }), retry, { concurrency: 8 });
}
