import type { Client } from '@temporalio/client';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import type { App } from '../app/app.js';
import { workflowBundle } from '../app/bundle.js';
import { assertReachable, clientFor } from '../app/connection.js';
import { IS_UNFINISHED } from '../history/list.js';
import { isValidQuery } from '../history/errors.js';
import { fetchEvents } from '../history/runs.js';
import { allRows, listRows, quoted } from '../history/visibility.js';
import { SetupError } from '../model/setup-error.js';

const RUNNING = `ExecutionStatus = 'Running'`;

/** Replays a live namespace's runs against this code. A run that fails here would stall after a deploy. */
export async function replay(app: App, { closed = false }) {
  // Each failure is in the report.
  Runtime.install({
    logger: new DefaultLogger('ERROR', () => {}),
    telemetryOptions: { logging: { filter: 'off', forward: {} } },
  });
  const query = `TaskQueue IN (${app.taskQueues.map(quoted).join(', ')})${closed ? '' : ` AND ${RUNNING}`}`;
  const client = clientFor(app.settings, app.dataConverter);
  await assertReachable(client);
  // A prebuilt bundle may be older than the code.
  const options = {
    workflowBundle: await workflowBundle({ ...app, prebuiltFolder: undefined }),
    dataConverter: app.dataConverter,
  };

  let [replayed, notBegun] = [0, 0];
  async function* histories() {
    for await (const { execution } of allRows(client, query)) {
      const events = await fetchEvents(client, execution!.workflowId!, execution!.runId!);
      if (events.some((event) => event.workflowTaskStartedEventAttributes))
        yield { workflowId: execution!.workflowId!, history: { events } };
      else notBegun++;
    }
  }

  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories())) {
    replayed++;
    if (error) failures.push({ workflowId, error: error.message });
  }
  if (replayed + notBegun === 0) await assertNoneElsewhere(client, app.taskQueues);
  return { replayed, notBegun: notBegun || undefined, failures };
}

/** To pass with the wrong app, having replayed nothing, would clear a deploy that stalls the real one. */
async function assertNoneElsewhere(client: Client, taskQueues: string[]) {
  const page = listRows(client, `${IS_UNFINISHED} AND ${RUNNING}`, 100);
  const rows = (await isValidQuery(page)) ? (await page).executions : [];
  const others = new Set(
    rows.map(({ taskQueue }) => taskQueue!).filter((queue) => !taskQueues.includes(queue)),
  );
  if (others.size === 0) return;
  throw new SetupError(
    `Nothing was replayed: no saga is open on ${taskQueues.join(', ')}, but some are on ${[...others].join(', ')}. ` +
      'If those are the ones that you mean, pass their --config. If not, pass --closed',
  );
}
