import { Context } from '@temporalio/activity';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { resultOf } from 'temporal-saga/service';
import { Pending, sagaPlugin } from 'temporal-saga/worker';

const { TEMPORAL_ADDRESS, PROVIDER_URL, BUNDLE } = process.env;

async function send(call) {
  const { activityId, workflowExecution } = Context.current().info;
  const response = await fetch(PROVIDER_URL, {
    method: 'POST',
    body: JSON.stringify({ ...call, activity: `${workflowExecution.runId} ${activityId}` }),
    signal: AbortSignal.timeout(call.timeoutMs),
  });
  const [status, body] = [response.status, await response.json()];
  if (status === 503) throw new Error('unavailable');
  if (status === 202) throw new Pending(body);
  return resultOf({ status, body });
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: TEMPORAL_ADDRESS }),
  taskQueue: 'payrolls',
  workflowBundle: { codePath: BUNDLE },
  activities: { act: (input, call) => send({ ...call, input }), revert: send },
  plugins: [sagaPlugin()],
  maxConcurrentActivityTaskExecutions: 1000,
  stickyQueueScheduleToStartTimeout: '2s',
});
console.log('ready');
await worker.run();
