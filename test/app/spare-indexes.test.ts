import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { quickServer } from '../../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../../src/saga/app/server/temporal-server.js';
import { scratchFolder } from '../support/shop.js';

const keywordSlots = Array.from({ length: 10 }, (_, index) => `Keyword${`${index + 1}`.padStart(2, '0')}`);
/** What lists of sagas and the Web UI's page of a run ask for, as Temporal puts it to SQLite. */
const filters = [
  '1',
  "workflow_id IN ('order-1', 'order-2')",
  "workflow_type_name = 'orderWorkflow' AND task_queue IN ('orders') AND status != 6",
  "workflow_type_name = 'sagaEvent' AND status = 1 AND start_time < '2027-01-01'",
  "parent_workflow_id = 'order-1'",
  "root_workflow_id = 'order-1'",
  ...keywordSlots.flatMap((slot) => [
    `${slot} = 'yes'`,
    `status = 1 AND ${slot} IN ('pending', 'compensating')`,
  ]),
];

async function startOnce(file, fewIndexes) {
  await (await startTemporal({ file, tuning: { ...quickServer, fewIndexes } })).stop();
  const database = new Database(file);
  const planOf = (filter) =>
    database
      .prepare(
        `EXPLAIN QUERY PLAN SELECT * FROM executions_visibility
          WHERE namespace_id = 'n' AND TemporalNamespaceDivision IS NULL AND ${filter}
          ORDER BY coalesce(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id`,
      )
      .all()
      .map(({ detail }) => detail);
  const indexes = database.prepare("SELECT name FROM pragma_index_list('executions_visibility')").all();
  const plans = filters.map(planOf);
  database.close();
  return { indexes: indexes.length, plans };
}

test('a new file and an older one lose most indexes, and none that a list reads', async ({
  onTestFinished,
}) => {
  const folder = await scratchFolder(onTestFinished);
  const whole = await startOnce(join(folder, 'older.db'), false);
  const older = await startOnce(join(folder, 'older.db'), true);
  const fresh = await startOnce(join(folder, 'new.db'), true);

  expect(whole.plans[1][0]).toContain('by_workflow_id');
  expect(older.indexes).toBeLessThan(whole.indexes / 2);
  expect(older.plans).toEqual(whole.plans);
  expect(fresh).toEqual(older);
});
