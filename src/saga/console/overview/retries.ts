// The retry of a whole group goes on while its clerk looks at other pages, so its progress lives outside them.
import pMap from 'p-map';
import type { SagaPage } from '../../http/console-routes.js';
import type { Group } from '../../http/overview.js';
import type { SagaInfo, SagaRow } from '../../http/schemas.js';
import { act, call, dataPath } from '../api.js';
import type { Signed } from '../signed-form.js';

export interface Progress {
  kind: SagaInfo;
  group: Group;
  total: number;
  retried: number;
  /** Somebody had put them on hold. */
  held: number;
  /** They had moved on, or had another cause by then. */
  skipped: number;
  failures: string[];
  isOver?: boolean;
  isStopped?: boolean;
}

export const retries = new Set<Progress>();

export const changed = () => dispatchEvent(new Event('retries'));

export async function retryGroup(kind: SagaInfo, group: Group, signed: Signed) {
  // They come oldest first, so any that have joined since the clerk counted them are left out.
  const rows = (await call<SagaRow[]>('GET', dataPath(kind, 'group', { key: group.key }))).slice(
    0,
    group.count,
  );
  const progress: Progress = {
    kind,
    group,
    total: rows.length,
    retried: 0,
    held: 0,
    skipped: 0,
    failures: [],
  };
  for (const earlier of retries)
    if (earlier.kind.name === kind.name && earlier.group.key === group.key) retries.delete(earlier);
  retries.add(progress);
  changed();

  /** The list is some seconds old, so each saga is retried only as it is now, and only if its cause still stands. */
  async function retry({ id }: SagaRow) {
    if (progress.isStopped) return;
    try {
      const { entries, run, version, hold } = await call<SagaPage>('GET', dataPath(kind, 'page', { id }));
      const isOpen = run ?? entries.some(({ open }) => open);
      if (hold) progress.held++;
      else if (!isOpen || !!run !== (group.cause?.step === 'workflow')) progress.skipped++;
      else await act(kind, id, 'retry', { ...signed, ifVersion: version }).then(() => progress.retried++);
    } catch (error) {
      progress.failures.push(`${id}: ${(error as Error).message}`);
    }
    changed();
  }
  // A browser opens six connections, and the page needs some of them.
  void pMap(rows, retry, { concurrency: 4 }).then(() => ((progress.isOver = true), changed()));
}
