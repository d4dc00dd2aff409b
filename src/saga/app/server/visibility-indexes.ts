// Fits the indexes of Temporal's list of runs, in its SQLite file, to the queries that sagas make. An index
// changes only how fast a query is answered, never the answer.
import { alter } from './database-file.js';

const slots = (type: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${type}_${`${index + 1}`.padStart(2, '0')}`);

/** Each index is written at a run's start and again at its close, and no list of sagas reads these. */
const UNREAD = [
  ['execution_time', 'execution_duration', 'history_length', 'history_size_bytes', 'state_transition_count'],
  ['parent_run_id', 'root_run_id', 'batcher_user', 'temporal_pause_info', 'temporal_namespace_division'],
  ['temporal_scheduled_start_time', 'temporal_scheduled_by_id', 'temporal_schedule_paused'],
  ['temporal_worker_deployment', 'temporal_worker_deployment_version'],
  ['temporal_workflow_versioning_behavior', 'temporal_low_cardinality_keyword_01'],
  slots('temporal_keyword', 4),
  ['bool', 'datetime', 'double', 'int'].flatMap((type) => [
    ...slots(type, 3),
    ...slots(`temporal_${type}`, 2),
  ]),
].flat();

const RUNS = 1_000_000;

/**
 * For each index that stays, how many of `RUNS` its planner should expect under one value. Without these, SQLite
 * takes a namespace for ten runs, and reads all of it to find two ids. `ANALYZE` would give averages, whereas
 * sagas ask for the rare values: the runs that are open, stopped or unfinished.
 */
const RUNS_FOR_A_VALUE = {
  sqlite_autoindex_executions_visibility_1: 1,
  default_idx: 1,
  by_workflow_id: 1,
  by_parent_workflow_id: 10,
  by_root_workflow_id: 10,
  by_status: 5000,
  // Temporal gives the saga's attributes any four of these slots.
  ...Object.fromEntries(slots('by_keyword', 10).map((name) => [name, 10_000])),
  by_workflow_type: 200_000,
  by_task_queue: 500_000,
};

export function tuneIndexes(file: string) {
  // A statistic counts all rows, those of one namespace, those of one value, and those of each sort column.
  const statistics = Object.entries(RUNS_FOR_A_VALUE).map(
    ([name, runs]) => `('executions_visibility', '${name}', '${RUNS} ${RUNS} ${runs} 1 1 1')`,
  );
  // `analyze sqlite_schema` creates the table of statistics without reading any run.
  alter(
    file,
    `begin immediate;
    ${UNREAD.map((column) => `drop index if exists by_${column};`).join('\n')}
    analyze sqlite_schema;
    delete from sqlite_stat1 where tbl = 'executions_visibility';
    insert into sqlite_stat1 values ${statistics.join(', ')};
    commit`,
  );
}
