import { sleep, workflowInfo } from '@temporalio/workflow';
import { timers } from '../model/protocol.js';
import type { Rollover } from './rollover.js';
import type { Rules } from './rules.js';
import { shielded } from './scopes.js';

/** In characters, of which each may take three bytes. The commands of one workflow task may have 4 MiB. */
const MAX_WEIGHT = 600_000;

/** Says whether a round may be scheduled now, or would overfill the workflow task or the history. */
export class Capacity {
  /** What has been scheduled in the workflow task that began at this length of the history. */
  private load = { at: 0, weight: 0, isFull: false };

  constructor(
    private readonly rules: Rules,
    private readonly rollover: Rollover,
  ) {}

  get isOpen() {
    return !this.rollover.isUnderWay && !(this.load.isFull && this.load.at === workflowInfo().historyLength);
  }

  /** If this is false, ask again once it `isOpen`. */
  admit(weight: number): boolean {
    if (this.rules.version < 2) return true;
    if (this.isOpen) this.rollover.beginIfDue();
    if (!this.isOpen) return false;

    const at = workflowInfo().historyLength;
    if (this.load.at !== at) this.load = { at, weight: 0, isFull: false };
    this.load.isFull = this.load.weight > 0 && this.load.weight + weight > MAX_WEIGHT;
    this.load.weight += weight;
    if (this.load.isFull) void shielded(() => sleep(1, { summary: timers.nextTask }));
    return !this.load.isFull;
  }
}
