// The retry of a whole group goes on while its clerk looks at other pages, so its progress lives outside them.
import pMap from 'p-map';
import type { Group } from '../../http/overview.js';
import type { SagaInfo, SagaRow } from '../../http/schemas.js';
import { ON_HOLD } from '../../model/state.js';
import { act, call, dataPath, type ApiError } from '../api.js';
import type { Signed } from '../signed-form.js';

export interface Progress {
  kind: SagaInfo;
  group: Group;
  total: number;
  retried: number;
  /** Somebody had put them on hold. */
  held: number;
  failures: string[];
  isOver?: boolean;
  isStopped?: boolean;
}

export const retries = new Set<Progress>();

export const changed = () => dispatchEvent(new Event('retries'));

export async function retryGroup(kind: SagaInfo, group: Group, signed: Signed) {
  const rows = await call<SagaRow[]>('GET', dataPath(kind, 'group', { key: group.key }));
  const progress: Progress = { kind, group, total: rows.length, retried: 0, held: 0, failures: [] };
  for (const earlier of retries)
    if (earlier.kind.name === kind.name && earlier.group.key === group.key) retries.delete(earlier);
  retries.add(progress);
  changed();

  async function retry({ id }: SagaRow) {
    if (progress.isStopped) return;
    await act(kind, id, 'retry', { ...signed, unlessHeld: true }).then(
      () => progress.retried++,
      ({ message }: ApiError) =>
        message === ON_HOLD ? progress.held++ : progress.failures.push(`${id}: ${message}`),
    );
    changed();
  }
  // A browser opens six connections, and the page needs some of them.
  void pMap(rows, retry, { concurrency: 4 }).then(() => ((progress.isOver = true), changed()));
}
