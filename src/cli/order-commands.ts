import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import pMap from 'p-map';
import type { OrderState } from '../api/schemas.js';
import { loadConfig } from '../common/config.js';
import { ON_HOLD } from '../saga/model/protocol.js';
import { hasEnded, statuses } from '../saga/model/state.js';
import { ApiClient, ApiError } from './api-client.js';
import { formatOrder, formatOrders, table } from './format.js';
import { exitCodes, print, wholeNumber } from './output.js';

/** The commands that go through the order API. */
export function addOrderCommands(program: Command) {
  const api = () => new ApiClient(loadConfig(), program.opts().url);
  const show = (state: OrderState) => print(program, state, formatOrder(state));
  const exitBy = ({ status }: OrderState) => {
    process.exitCode = status === 'confirmed' ? 0 : exitCodes[status === 'compensating' ? 'pending' : status];
  };
  const signed = (name: string) =>
    program.command(name).option('--by <name>', 'who you are, for the log', process.env.USER);

  program
    .command('place [file]')
    .description('place the order in a JSON file, or on standard input')
    .option('--wait <seconds>', 'how long to wait for its end', wholeNumber, 30)
    .action(async (file = '-', { wait }) => {
      const state = await api().place(
        await buffer(file === '-' ? process.stdin : createReadStream(file)),
        wait,
      );
      show(state);
      exitBy(state);
    });

  program
    .command('show <id>')
    .description("show an order's state and saga log")
    .action(async (id) => show(await api().show(id)));

  program
    .command('list')
    .description('list orders: open ones first, then the most recently ended')
    .addOption(new Option('--status <status>').choices(statuses))
    .option('--limit <count>', 'how many at most', wholeNumber, 50)
    .action(async ({ status, limit }) => {
      const orders = await api().list(status, limit);
      print(program, { orders }, formatOrders(orders));
    });

  program
    .command('watch <id>')
    .description('show each change to an order, until it ends or needs attention')
    .action(async (id) => {
      const client = api();
      for (let shown = ''; ; await setTimeout(300)) {
        const state = await client.show(id);
        if (JSON.stringify(state) !== shown) print(program, state, `${formatOrder(state)}\n`);
        shown = JSON.stringify(state);
        if (hasEnded(state) || state.status === 'needs_attention') return exitBy(state);
      }
    });

  program
    .command('cancel <id>')
    .description('undo an order that has not committed')
    .action(async (id) => show(await api().act(id, 'cancel')));

  signed('retry [id]')
    .description('try what is open again, now')
    .option('--all', 'every order that needs attention, except those on hold')
    .option('--note <text>', 'why')
    .action(async (id, { all, ...signature }, command: Command) => {
      if (!id === !all) command.error('error: give an order id or --all');
      if (id) {
        const state = await api().act(id, 'retry', signature);
        return print(
          program,
          state,
          `Retry accepted; saga watch follows it. As it stands:\n${formatOrder(state)}`,
        );
      }
      const orders = await retryAll(api(), signature);
      const rows = orders.map(({ id, result, error }) => [id, error ?? result]);
      print(
        program,
        { orders },
        rows.length > 0 ? table(['ORDER', 'RESULT'], rows) : 'No order needs attention.',
      );
      if (orders.some(({ error }) => error)) process.exitCode = exitCodes.finding;
    });

  signed('hold <id>')
    .description('stop trying until a retry, before you settle something by hand')
    .option('--note <text>', 'why')
    .action(async (id, signature) => show(await api().act(id, 'hold', signature)));

  signed('resolve <id>')
    .description('record that a step was settled by hand')
    .requiredOption('--step <step>', 'the step that is open')
    .requiredOption('--note <text>', 'what you did')
    .option('--item <item>', 'for a step in a loop')
    .addOption(
      new Option('--outcome <outcome>', 'for a step that decides the direction').choices(['done', 'refused']),
    )
    .option('--then-undo', 'accept that a step resolved as done is undone, since the order is')
    .action(async (id, resolution) => show(await api().act(id, 'resolve', resolution)));
}

async function retryAll(api: ApiClient, signature: object) {
  async function retry({ id }: { id: string }): Promise<{ id: string; result: string; error?: string }> {
    try {
      // Somebody may be refunding a held order by hand right now.
      await api.act(id, 'retry', { ...signature, unlessHeld: true });
      return { id, result: 'retried' };
    } catch (error) {
      if (error instanceof ApiError && error.message === ON_HOLD) return { id, result: 'left on hold' };
      return { id, result: 'failed', error: (error as Error).message };
    }
  }
  return pMap(await api.list('needs_attention'), retry, { concurrency: 8 });
}
