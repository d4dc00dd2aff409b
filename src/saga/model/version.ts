import { entriesOf, entryId, waitOf, type Journal } from './journal.js';

/**
 * Names all that a person's decision rests on: the direction, the last retry or hold, and what is open, waiting
 * or resolved. Tries, and steps that simply succeed, leave it as it is. A run's replay depends on the
 * result, so a change here needs a new `LIBRARY_VERSION`.
 */
export function versionOf(journal: Journal, isStopped = false): string {
  const { committed, finished, reason, control } = journal;
  const notable = entriesOf(journal)
    .map((entry) => [entryId(entry), entry.open && 'open', waitOf(entry)?.kind, entry.outcome === 'resolved'])
    .filter(([, ...marks]) => marks.some(Boolean));
  const text = JSON.stringify([
    committed,
    finished,
    !!reason,
    isStopped,
    control?.action,
    control?.at,
    notable,
  ]);
  // FNV-1a, since a workflow has no crypto.
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}
