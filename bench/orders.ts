// Times orders through the HTTP API, beside a plain Temporal saga and workflows that do less than a saga.
import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus } from 'node:os';
import pidusage from 'pidusage';
import { actionsOf, backgroundOf } from '../test/support/actions.js';
import { toVidin } from '../test/support/shop.js';
import { until } from '../test/support/until.js';
import { startContender } from './contender.js';
import { median, placeOrders, quantile } from './load.js';
import { chart, figure, markdown, withSpread } from './report.js';

const WARM_UP_ORDERS = 1200;
const RAMP_SECONDS = 1;

const [shop, apart] = [['dist/cli.js start'], ['dist/worker.js', 'dist/api.js']];
const plain = (workflowType) => [`bench/plain/server.js ${workflowType}`];
const both = ['confirmed', 'compensated'];
const everyContender = [
  { name: 'Plain saga, default server', programs: plain('plainSaga'), tuned: false, kinds: both },
  { name: 'Plain saga, our settings', programs: plain('plainSaga'), kinds: both },
  { name: 'Standard mode', programs: shop, mode: 'standard', kinds: both },
  { name: 'Standard mode, two processes', programs: apart, mode: 'standard' },
  { name: 'Express mode', programs: shop, mode: 'express', kinds: both },
  { name: 'Express mode, two processes', programs: apart, mode: 'express' },
  {
    name: 'Express mode, own saga',
    programs: ['dist/cli.js start --config bench/own/saga.config.js'],
    mode: 'express',
  },
  { name: 'Three bare steps', programs: plain('bareSteps') },
  {
    name: 'Three bare steps, two processes',
    programs: ['worker', 'api'].flatMap((role) => plain(`bareSteps ${role}`)),
  },
  { name: 'Empty workflow', programs: plain('emptyWorkflow') },
].map((contender) => ({ kinds: ['confirmed'], ...contender }));
const kinds = { confirmed: {}, compensated: { changes: toVidin, status: 'cancelled' } };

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
  for (const pid of Object.values(stack.pids).flat()) process.kill(pid, name);
}

async function measure(stack, kind, { clients, seconds }) {
  const cpuOf = async (pids) =>
    Object.values(await pidusage(pids)).reduce((sum, { ctime }) => sum + ctime, 0);
  const cpuMs = () => Promise.all(Object.values(stack.pids).map(cpuOf));
  await placeAndSettle(stack, { clients, seconds: RAMP_SECONDS, ...kinds[kind] });

  const before = await cpuMs();
  const many = await placeAndSettle(stack, { clients, seconds, ...kinds[kind] });
  const cpu = (await cpuMs()).map((ms, index) => (ms - before[index]) / many.ids.length);
  const one = await placeAndSettle(stack, { clients: 1, seconds: 2, count: 15, ...kinds[kind] });
  const handle = stack.client.workflow.getHandle(`order-${one.ids[0]}`);
  const info = (await handle.describe()).raw.workflowExecutionInfo;
  return {
    one,
    many,
    cpu,
    actions: await actionsOf(handle),
    background: await backgroundOf(stack.client, info.type.name),
    transitions: Number(info.stateTransitionCount),
    bytes: Number(info.historySizeBytes),
  };
}

export async function benchOrders(onStop, { rounds, seconds, clients, contender: wanted, chart: chartFile }) {
  const contenders = everyContender.filter(({ name }) => new RegExp(wanted ?? '', 'i').test(name));
  if (contenders.length === 0)
    throw new Error(`--contender matches none of: ${everyContender.map(({ name }) => name).join('; ')}`);
  const samples = new Map(contenders.map((contender) => [contender, { confirmed: [], compensated: [] }]));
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
      for (const kind of contender.kinds)
        samples.get(contender)[kind].push(await measure(contender.stack, kind, { clients, seconds }));
      signal(contender.stack, 'SIGSTOP');
    }
  }
  await report(samples, { rounds, clients, chartFile });
}

async function report(samples, { rounds, clients, chartFile }) {
  const contenders = [...samples.keys()];
  const all = (contender, kind, pick) => samples.get(contender)[kind].map(pick);
  const middle = (contender, kind, pick) => median(all(contender, kind, pick));
  const [throughput, latency] = [({ many }) => many.perSecond, ({ one }) => one.p50];

  console.log(
    `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}; medians (range); rounds: ${rounds}; ratios are to the first row`,
  );
  for (const kind of Object.keys(kinds)) {
    const rows = contenders
      .filter((contender) => contender.kinds.includes(kind))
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
          middle(contender, kind, ({ actions }) => actions),
          middle(contender, kind, ({ transitions }) => transitions),
          of(({ bytes }) => bytes),
          [0, 1, 2].map((index) => of(({ cpu }) => cpu[index])).join(' + '),
        ];
      });
    const many = [`Orders/s, ${clients} clients`, 'Ratio', 'p50 / p99 ms'];
    const one = ['p50 ms, 1 client', 'Ratio', 'p99 ms', 'Orders/s'];
    const cost = ['Actions', 'Transitions', 'History bytes', 'CPU ms: Temporal + Node + services'];
    if (rows.length > 0) console.log(`\n${markdown([`Orders ${kind}`, ...many, ...one, ...cost], rows)}`);
  }

  const background = contenders.flatMap((contender) =>
    all(contender, 'confirmed', (sample) => sample.background).at(-1),
  );
  console.log(`\nSchedules and other workflows, which would bill an idle worker: ${background.length}`);

  if (chartFile) {
    const panel = (title, pick) => ({
      title,
      values: contenders.map((contender) => middle(contender, 'confirmed', pick)),
    });
    const panels = [
      panel(`Confirmed orders a second, ${clients} clients`, throughput),
      panel('p50 in ms, one client', latency),
    ];
    await writeFile(
      chartFile,
      chart(
        contenders.map(({ name }) => name),
        panels,
      ),
    );
  }
}
