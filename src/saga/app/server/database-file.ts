import { lstatSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import Database from 'libsql';

/** Runs statements on a server's SQLite file. Call it while no server has the file open. */
export function alter(file: string, statements: string) {
  const database = new Database(file);
  try {
    database.exec(`pragma busy_timeout = 5000; ${statements}`);
  } catch (cause) {
    throw new Error(`Temporal did not start. ${file}: ${(cause as Error).message}`, { cause });
  } finally {
    database.close();
  }
}

/**
 * Temporal makes its tables one by one, and only in a file that does not exist, so a kill meanwhile would leave
 * a file that never opens. `makeTables` therefore gets a draft, which takes the file's name once it is whole.
 */
export async function createIfAbsent(file: string, makeTables: (draft: string) => Promise<void>) {
  // A link to a disk that is not mounted must not be replaced.
  if (lstatSync(file, { throwIfNoEntry: false })) return;
  const draft = `${file}.saga-draft`;
  // The log of a deleted file would be replayed into its successor.
  const logs = [file, draft].flatMap((name) => ['wal', 'shm', 'journal'].map((log) => `${name}-${log}`));
  for (const stale of [draft, ...logs]) await rm(stale, { force: true });
  await makeTables(draft);
  // Moves the draft's log into it.
  alter(draft, 'pragma journal_mode = delete');
  await rename(draft, file);
}
