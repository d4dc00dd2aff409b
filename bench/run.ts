import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import { parseArgs } from 'node:util';
import pidusage from 'pidusage';
import { shutdownSteps } from '../src/saga/app/process.js';
import { toVidin } from '../test/support/shop.js';
import { until } from '../test/support/until.js';
import { startContender } from './contender.js';
import { median, placeOrders, quantile } from './load.js';
import { chart, figure, markdown, withSpread } from './report.js';

const { values: options } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    seconds: { type: 'string', default: '7' },
    clients: { type: 'string', default: '32' },
    chart: { type: 'string' },
  },
});
const [rounds, seconds, clients] = [options.rounds, options.seconds, options.clients].map(Number);
const WARM_UP_ORDERS = 800;
const RAMP_SECONDS = 1.5;

const contenders = [
  { name: 'Plain saga, default server', plain: 'plainSaga', tuned: false },
  { name: 'Plain saga, our settings', plain: 'plainSaga' },
  { name: 'Standard mode', mode: 'standard' },
  { name: 'Express mode', mode: 'express' },
  { name: 'Empty workflow', plain: 'emptyWorkflow' },
];
const kinds = { confirmed: {}, compensated: { changes: toVidin, status: 'cancelled' } };
const kindsOf = ({ plain }) => (plain === 'emptyWorkflow' ? ['confirmed'] : Object.keys(kinds));

/** The server lists orders after it has answered. That work is theirs, so the clock runs until it is done. */
async function placeAndSettle(stack, load) {
  const began = performance.now();
  const result = await placeOrders(stack.url, load);
  stack.placed = (stack.placed ?? 0) + result.ids.length;
  const query = `WorkflowId STARTS_WITH 'order-' AND ExecutionStatus = 'Completed'`;
  await until(async () => (await stack.client.workflow.count(query)).count === stack.placed);
  return { ...result, perSecond: result.ids.length / ((performance.now() - began) / 1000) };
}

/** Even an idle server works, on timers left by earlier orders. Frozen, it does that in its own next turn. */
function signal(stack, name) {
  for (const pid of Object.values(stack.pids)) process.kill(pid, name);
}

async function measure(stack, kind) {
  const cpuMs = () => Promise.all(Object.values(stack.pids).map(async (pid) => (await pidusage(pid)).ctime));
  await placeAndSettle(stack, { clients, seconds: RAMP_SECONDS, ...kinds[kind] });

  const before = await cpuMs();
  const many = await placeAndSettle(stack, { clients, seconds, ...kinds[kind] });
  const cpu = (await cpuMs()).map((ms, index) => (ms - before[index]) / many.ids.length);
  const one = await placeAndSettle(stack, { clients: 1, seconds: 2, count: 15, ...kinds[kind] });
  const info = (await stack.client.workflow.getHandle(`order-${one.ids[0]}`).describe()).raw
    .workflowExecutionInfo;
  return {
    one,
    many,
    cpu,
    transitions: Number(info.stateTransitionCount),
    bytes: Number(info.historySizeBytes),
  };
}

const { onStop, stop } = shutdownSteps();
process.once('SIGINT', () => stop().then(() => process.exit(1)));
const samples = new Map(contenders.map((contender) => [contender, { confirmed: [], compensated: [] }]));
try {
  for (const contender of contenders) {
    console.error(`Warming up: ${contender.name}`);
    contender.stack = await startContender(contender, onStop);
    await placeAndSettle(contender.stack, { clients, count: WARM_UP_ORDERS });
    signal(contender.stack, 'SIGSTOP');
  }
  for (let round = 1; round <= rounds; round++) {
    console.error(`Round ${round} of ${rounds}`);
    for (const contender of round % 2 ? contenders : contenders.toReversed()) {
      signal(contender.stack, 'SIGCONT');
      for (const kind of kindsOf(contender))
        samples.get(contender)[kind].push(await measure(contender.stack, kind));
      signal(contender.stack, 'SIGSTOP');
    }
  }
} finally {
  await stop();
}

const all = (contender, kind, pick) => samples.get(contender)[kind].map(pick);
const middle = (contender, kind, pick) => median(all(contender, kind, pick));
const [throughput, latency] = [({ many }) => many.perSecond, ({ one }) => one.p50];

console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}; medians of ${rounds} rounds (range)`,
);
for (const kind of Object.keys(kinds)) {
  const rows = contenders
    .filter((contender) => kindsOf(contender).includes(kind))
    .map((contender) => {
      const of = (pick) => figure(middle(contender, kind, pick));
      const p99 = (load) =>
        figure(quantile(all(contender, kind, (sample) => sample[load].latencies).flat(), 0.99));
      const ratio = (pick) => middle(contender, kind, pick) / middle(contenders[0], kind, pick);
      return [
        contender.name,
        withSpread(all(contender, kind, throughput)),
        `${ratio(throughput).toFixed(2)}x`,
        `${of(({ many }) => many.p50)} / ${p99('many')}`,
        withSpread(all(contender, kind, latency)),
        `1/${(1 / ratio(latency)).toFixed(1)}`,
        p99('one'),
        of(({ one }) => one.perSecond),
        middle(contender, kind, ({ transitions }) => transitions),
        of(({ bytes }) => bytes),
        [0, 1, 2].map((index) => of(({ cpu }) => cpu[index])).join(' + '),
      ];
    });
  const many = [`Orders/s, ${clients} clients`, 'Ratio', 'p50 / p99 ms'];
  const one = ['p50 ms, 1 client', 'Ratio', 'p99 ms', 'Orders/s'];
  const cost = ['Transitions', 'History bytes', 'CPU ms: Temporal + Node + services'];
  console.log(`\n${markdown([`Orders ${kind}`, ...many, ...one, ...cost], rows)}`);
}

if (options.chart) {
  const panel = (title, pick) => ({
    title,
    values: contenders.map((contender) => middle(contender, 'confirmed', pick)),
  });
  const panels = [
    panel(`Confirmed orders a second, ${clients} clients`, throughput),
    panel('p50 in ms, one client', latency),
  ];
  await writeFile(
    options.chart,
    chart(
      contenders.map(({ name }) => name),
      panels,
    ),
  );
}
