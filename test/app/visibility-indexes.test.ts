import { join } from 'node:path';
import Database from 'libsql';
import { expect, test } from 'vitest';
import { embeddedServer } from '../../src/saga/app/server/server-tuning.js';
import { startTemporal } from '../../src/saga/app/server/temporal-server.js';
import { scratchFolder } from '../support/shop.js';

const ids = (count) => `workflow_id IN (${Array.from({ length: count }, (_, index) => `'order-${index}'`)})`;
const orders = "workflow_type_name = 'orderWorkflow' AND task_queue IN ('orders')";

/** What the library and the Web UI ask for, as Temporal puts it to SQLite, and the index that holds few other runs. */
const wanted = {
  true: 'default_idx',
  [orders]: 'by_workflow_type',
  [ids(2)]: 'by_workflow_id',
  [`${ids(1000)} AND Keyword01 IN ('confirmed', 'cancelled')`]: 'by_workflow_id',
  [`${orders} AND status = 1`]: 'by_status',
  [`${orders} AND Keyword10 = 'cancelled'`]: 'by_keyword_10',
  [`${orders} AND Keyword04 = 'yes' AND (status IN (3, 4, 5, 7) OR (status = 1 AND Keyword01 = 'needs_attention'))`]:
    'by_keyword_04',
  "workflow_type_name = 'sagaEvent' AND task_queue IN ('orders') AND status IN (3, 4, 5, 7)": 'by_status',
  "parent_workflow_id = 'order-1'": 'by_parent_workflow_id',
  "root_workflow_id = 'order-1'": 'by_root_workflow_id',
};

async function startOnce(file, tunesIndexes) {
  await (await startTemporal({ file, tuning: { ...embeddedServer, tunesIndexes } })).stop();
  const database = new Database(file);
  const indexFor = (filter) =>
    database
      .prepare(
        `EXPLAIN QUERY PLAN SELECT * FROM executions_visibility
          WHERE namespace_id = 'n' AND TemporalNamespaceDivision IS NULL AND ${filter}
          ORDER BY coalesce(close_time, '9999-12-31 23:59:59+00:00') DESC, start_time DESC, run_id LIMIT 50`,
      )
      .all()[0]
      .detail.match(/INDEX (\w+)/)?.[1];
  const { length } = database.prepare("SELECT name FROM pragma_index_list('executions_visibility')").all();
  const used = Object.keys(wanted).map(indexFor);
  database.close();
  return { count: length, used };
}

test('in a new file and in an older one, most indexes go and each list reads the right one', async ({
  onTestFinished,
}) => {
  const folder = await scratchFolder(onTestFinished);
  const before = await startOnce(join(folder, 'older.db'), false);
  const after = await startOnce(join(folder, 'older.db'), true);

  expect(after.used).toEqual(Object.values(wanted));
  expect(after.count).toBeLessThan(before.count / 3);
  expect(await startOnce(join(folder, 'older.db'), true)).toEqual(after);
  expect(await startOnce(join(folder, 'new.db'), true)).toEqual(after);
});
