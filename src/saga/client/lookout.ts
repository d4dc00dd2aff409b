import { setTimeout } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { isSearchable, listRows, quoted } from '../history/visibility.js';
import { attributes } from '../model/protocol.js';

const LOOK_EVERY_MS = 1000;
const IDS_IN_A_LOOK = 1000;
/** Where a list cannot tell, this many sagas are read in each look. */
const READS_IN_A_LOOK = 10;

/** Tells any number of waiters when their sagas may have ended, for one list call a second. */
export class Lookout {
  /** By saga id. Those that have gone longest without a look come first. */
  private readonly waiters = new Map<string, Set<() => void>>();
  private isLooking = false;

  constructor(private readonly client: Client) {}

  /** Returns a function that ends the watch. */
  watch(id: string, wake: () => void) {
    const wakes = this.waiters.get(id) ?? new Set();
    this.waiters.set(id, wakes.add(wake));
    if (!this.isLooking) void this.keepLooking();
    return () => void (wakes.delete(wake) && wakes.size === 0 && this.waiters.delete(id));
  }

  private async keepLooking() {
    this.isLooking = true;
    while (this.waiters.size > 0) {
      const ids = [...this.waiters.keys()];
      const listed = ids.filter(isSearchable).slice(0, IDS_IN_A_LOOK);
      const ended = await this.endedAmong(listed).catch(() => undefined);
      const read = ids.filter((id) => !ended || !isSearchable(id)).slice(0, READS_IN_A_LOOK);
      for (const id of [...(ended ?? []), ...read]) for (const wake of this.waiters.get(id) ?? []) wake();
      for (const id of [...(ended ? listed : []), ...read]) this.sendToBack(id);
      await setTimeout(LOOK_EVERY_MS, undefined, { ref: false });
    }
    this.isLooking = false;
  }

  private async endedAmong(ids: string[]) {
    if (ids.length === 0) return [];
    const query = `WorkflowId IN (${ids.map(quoted).join(', ')}) AND ${attributes.status.name} IN ('confirmed', 'cancelled') AND (ExecutionStatus = 'Running' OR ${attributes.unfinished.name} IS NULL)`;
    const { executions } = await listRows(this.client, query, IDS_IN_A_LOOK);
    return executions.map(({ execution }) => execution!.workflowId!);
  }

  private sendToBack(id: string) {
    const wakes = this.waiters.get(id);
    if (wakes && this.waiters.delete(id)) this.waiters.set(id, wakes);
  }
}
