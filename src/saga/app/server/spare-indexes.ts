// Temporal's SQLite schema has 58 indexes on its list of runs, and writes each at a run's start and again at its
// close. That is a third of the server's work for a quick saga. No list of sagas reads those that are named here.
import Database from 'libsql';

const slots = (type: string, count: number) =>
  Array.from({ length: count }, (_, index) => `${type}_0${index + 1}`);

/** The ten keyword slots are not among them, since Temporal gives the saga's attributes any four of those. */
const spareColumns = [
  ['execution_time', 'execution_duration', 'history_length', 'history_size_bytes', 'state_transition_count'],
  ['parent_run_id', 'root_run_id', 'batcher_user', 'temporal_pause_info'],
  ['temporal_scheduled_start_time', 'temporal_scheduled_by_id', 'temporal_schedule_paused'],
  ['temporal_worker_deployment', 'temporal_worker_deployment_version'],
  ['temporal_workflow_versioning_behavior', 'temporal_low_cardinality_keyword_01'],
  slots('temporal_keyword', 4),
  ['bool', 'datetime', 'double', 'int'].flatMap((type) => [
    ...slots(type, 3),
    ...slots(`temporal_${type}`, 2),
  ]),
].flat();

/** Call it while no server has the file open. Every query still gives the same rows. */
export function dropSpareIndexes(file: string) {
  const drops = spareColumns.map((column) => `drop index if exists by_${column};`);
  const database = new Database(file);
  try {
    database.exec(`pragma busy_timeout = 5000; begin; ${drops.join(' ')} commit`);
  } catch (cause) {
    throw new Error(`Temporal did not start. ${file}: ${(cause as Error).message}`, { cause });
  } finally {
    database.close();
  }
}
