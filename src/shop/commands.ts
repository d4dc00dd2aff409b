import { Argument, type Command } from 'commander';
import { jsonValue, report } from '../saga/cli/index.js';
import { endpoints, serviceNames, type ServiceName } from './endpoints.js';

interface CheckOptions {
  token?: string;
  body?: object;
  refusedBody?: object;
}

export function addShopCommands(program: Command) {
  program
    .command('demo')
    .description('place four orders in the shop, and print their saga logs and the books')
    .action(async () => (await import('./demo.js')).demo());

  program
    .command('check')
    .description(
      "check that a shop's service keeps the four promises; makes real calls, so use a test system",
    )
    .addArgument(new Argument('<service>').choices(serviceNames))
    .argument('[base-url]', 'default: the bundled service')
    .option('--token <token>', 'a bearer token for it')
    .option('--body <json>', 'a request that the service accepts', jsonValue)
    .option('--refused-body <json>', 'the fields to change so that it refuses', jsonValue)
    .action((service, base, options) => check(program, service, base, options));
}

async function check(
  program: Command,
  service: ServiceName,
  base: string | undefined,
  options: CheckOptions,
) {
  const { checkService, guardsEarlierSagas } = await import('../saga/service/index.js');
  const { loadConfig, settingOf } = await import('./settings.js');
  // Never the worker's URL or token: those are production's.
  const env = { ...process.env, [settingOf(service)]: base, [settingOf(service, 'TOKEN')]: options.token };
  const address = loadConfig(env).services[service];
  const { undo, final = false, sample } = endpoints[service];
  const { body = sample.body, refusedBody = address.bundled ? sample.refusedBody : undefined } = options;
  const checked = { ...address, undo, final, body, refusedBody };

  const result = await checkService(checked);
  const isGuarded = undo && result.broken.length === 0 ? await guardsEarlierSagas(checked) : undefined;
  report(program, { ...result, guardsEarlierSagas: isGuarded }, result.broken, [
    ...result.broken.map(({ promise, detail }) => `Promise ${promise} is broken: ${detail}.`),
    ...(result.broken.length === 0 ? [`${address.url} keeps its promises.`] : []),
    ...(result.booksChecked ? [] : ['It lists no books, so only its answers were judged.']),
    ...(isGuarded === false
      ? [
          'It ignores Saga-Started-At, so an order that is placed again after its history has expired can undo the first one.',
        ]
      : []),
  ]);
}
