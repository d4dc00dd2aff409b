import { statfsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import Database from 'libsql';
import { SetupError } from '../model/setup-error.js';
import { log } from './log.js';
import type { OnStop } from './process.js';

// What is left below this goes to the sagas that are in flight.
const MIN_FREE_BYTES = 4 * 1024 * 1024;
const CHECK_EVERY_MS = 1000;

/** Makes the folder, and keeps any other start out of it. Returns a function that tells if its disk is full. */
export async function claimDataFolder(folder: string, onStop: OnStop) {
  await mkdir(folder, { recursive: true }).catch((error: NodeJS.ErrnoException) => {
    throw new SetupError(`DATA_DIR: ${folder} cannot be made a folder (${error.code})`);
  });
  const trouble = watchDisk(folder, onStop);
  const full = trouble();
  if (full) throw new SetupError(full);

  // The system frees SQLite's lock when its process ends, even by `kill -9`.
  const lock = new Database(join(folder, 'lock'));
  onStop(() => lock.close());
  try {
    lock.exec('pragma journal_mode = off; begin exclusive');
  } catch (error) {
    if ((error as { code?: string }).code !== 'SQLITE_BUSY') throw error;
    throw new SetupError(`DATA_DIR: ${folder} is in use by another start. Stop that, or set another folder.`);
  }
  return trouble;
}

function watchDisk(folder: string, onStop: OnStop) {
  let last: string | undefined;
  function check() {
    const { bavail, bsize } = statfsSync(folder);
    const trouble =
      bavail * bsize < MIN_FREE_BYTES ? 'The disk that holds DATA_DIR is full. Free some space' : undefined;
    if (trouble && !last) log.error({ folder }, trouble);
    if (!trouble && last) log.info({ folder }, 'The disk has space again');
    return (last = trouble);
  }
  const timer = setInterval(check, CHECK_EVERY_MS);
  onStop(() => clearInterval(timer));
  return check;
}
