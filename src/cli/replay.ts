import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import type { Config } from '../common/config.js';
import { TASK_QUEUE } from '../orders/names.js';
import { fetchEvents } from '../saga/history/runs.js';
import { allRows } from '../saga/history/visibility.js';
import { workflowBundle } from '../temporal/bundle.js';
import { clientFor } from '../temporal/connection.js';
import { dataConverterFor } from '../temporal/encryption.js';

/** Replays a live namespace's runs against this code. A run that fails here would stall after a deploy. */
export async function replay(config: Config, { closed = false }) {
  // Each failure is in the report.
  Runtime.install({
    logger: new DefaultLogger('ERROR', () => {}),
    telemetryOptions: { logging: { filter: 'off', forward: {} } },
  });
  const query = `TaskQueue = '${TASK_QUEUE}'${closed ? '' : ` AND ExecutionStatus = 'Running'`}`;
  const client = clientFor(config);
  await client.connection.ensureConnected();
  const options = {
    workflowBundle: await workflowBundle(config),
    dataConverter: dataConverterFor(config),
  };

  async function* histories() {
    for await (const { execution } of allRows(client, query)) {
      const events = await fetchEvents(client, execution!.workflowId!, execution!.runId!);
      // A run that has not had its first task has nothing to replay.
      if (events.some((event) => event.workflowTaskStartedEventAttributes))
        yield { workflowId: execution!.workflowId!, history: { events } };
    }
  }

  let replayed = 0;
  const failures = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories())) {
    replayed++;
    if (error) failures.push({ workflowId, error: error.message });
  }
  return { replayed, failures };
}
