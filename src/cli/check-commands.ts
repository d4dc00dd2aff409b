import { Argument, type Command } from 'commander';
import { loadConfig } from '../common/config.js';
import { endpoints, serviceNames, type ServiceName } from '../common/endpoints.js';
import { assertServicesNamed } from '../orders/services.js';
import { checkService, guardsEarlierSagas } from '../saga/service/conformance.js';
import { printable, table } from './format.js';
import { exitCodes, moment, print } from './output.js';

/** Requests that the bundled services accept and refuse. */
const samples: Record<ServiceName, { body: object; refusedBody?: object }> = {
  payments: {
    body: { amount: 100, currency: 'EUR', paymentMethod: 'pm_ok' },
    refusedBody: { paymentMethod: 'pm_declined' },
  },
  warehouse: {
    body: { items: [{ sku: 'mug', quantity: 1 }] },
    refusedBody: { items: [{ sku: 'none', quantity: 1 }] },
  },
  loyalty: { body: { loyaltyCard: 'L-check', amount: 1000, currency: 'EUR' } },
  delivery: { body: { address: { city: 'Sofia' } }, refusedBody: { address: { city: 'Vidin' } } },
  mail: { body: { email: 'check@example.com' } },
};

/** The commands that look for faults. They talk to Temporal and the services, with the worker's settings. */
export function addCheckCommands(program: Command) {
  const report = (data: unknown, findings: unknown[], lines: string[]) => {
    print(program, data, lines.join('\n'));
    if (findings.length > 0) process.exitCode = exitCodes.finding;
  };

  program
    .command('reconcile')
    .description("compare the saga logs with the services' books; changes nothing")
    .option('--since <time>', 'leave out older orders, such as 2027-01-31', moment)
    .action(async ({ since }) => {
      const { reconcile } = await import('../orders/reconcile.js');
      const { orderSagas } = await import('../orders/sagas.js');
      const { clientFor } = await import('../temporal/connection.js');
      const { retentionMs } = await import('../temporal/retention.js');
      const config = loadConfig();
      assertServicesNamed(config);
      const client = clientFor(config);
      const options = { since, retentionMs: await retentionMs(client), progress: console.error };
      const result = await reconcile(orderSagas(client, config), config, options);
      const { checked, skipped, older, unchecked, findings } = result;
      const rows = findings.map(({ orderId, service, kind, detail }) => [orderId, service, kind, detail]);
      report(result, findings, [
        ...(rows.length > 0 ? [table(['ORDER', 'SERVICE', 'KIND', 'DETAIL'], rows), ''] : []),
        `Differences: ${findings.length}. Orders compared: ${checked}. Not finished, so skipped: ${skipped}.`,
        ...(older ? [`Left out as older than ${since ? '--since' : "Temporal's retention"}: ${older}.`] : []),
        ...unchecked.map((service) => `${service} is unchecked: it lists no books.`),
      ]);
    });

  program
    .command('check')
    .description('check that a service keeps the four promises; makes real calls, so use a test system')
    .addArgument(new Argument('<service>').choices(serviceNames))
    .argument('[base-url]', 'default: the bundled service')
    .option('--token <token>', 'a bearer token for it')
    .option('--body <json>', 'a request that the service accepts')
    .option('--refused-body <json>', 'the fields to change so that it refuses')
    .action(
      async (service: ServiceName, base: string | undefined, options: Partial<Record<string, string>>) => {
        // Never the worker's URL or token: those are production's.
        const setting = service.toUpperCase();
        const env = { ...process.env, [`${setting}_URL`]: base, [`${setting}_TOKEN`]: options.token };
        const address = loadConfig(env).services[service];
        const sampleRefusal = address.bundled ? samples[service].refusedBody : undefined;
        const checked = {
          ...address,
          undo: endpoints[service].undo,
          body: options.body ? JSON.parse(options.body) : samples[service].body,
          refusedBody: options.refusedBody ? JSON.parse(options.refusedBody) : sampleRefusal,
        };
        const result = await checkService(checked);
        const isGuarded =
          checked.undo && result.broken.length === 0 ? await guardsEarlierSagas(checked) : undefined;
        report({ ...result, guardsEarlierSagas: isGuarded }, result.broken, [
          ...result.broken.map(({ promise, detail }) => `Promise ${promise} is broken: ${detail}.`),
          ...(result.broken.length === 0 ? [`${address.url} keeps its promises.`] : []),
          ...(result.booksChecked ? [] : ['It lists no books, so only its answers were judged.']),
          ...(isGuarded === false
            ? [
                'It ignores Saga-Started-At, so an order that is placed again after its history has expired can undo the first one.',
              ]
            : []),
        ]);
      },
    );

  program
    .command('replay')
    .description("replay the namespace's open runs against this code, before a deploy")
    .option('--closed', 'closed runs too')
    .action(async (options) => {
      const { replay } = await import('./replay.js');
      const result = await replay(loadConfig(), options);
      report(result, result.failures, [
        ...result.failures.map(({ workflowId, error }) => printable(`${workflowId}: ${error}`)),
        `Runs replayed: ${result.replayed}. Failed: ${result.failures.length}.`,
      ]);
    });
}
