import { condition } from '@temporalio/workflow';
import type { Receipt } from '../model/call.js';

import type { StepRef } from '../model/state.js';
import { now } from './recorder.js';
import { Task, type TaskHost } from './task.js';

/** A step whose answer comes from a person, through the `resolve` update. */
export class ApprovalTask extends Task {
  readonly resolvable = true;

  constructor(
    host: TaskHost,
    ref: StepRef,
    private readonly timeLimitMs: number,
  ) {
    super(host, ref);
  }

  async run() {
    const { recorder } = this.host;
    await this.host.gate();
    if (this.moot) return;
    recorder.decide({ type: 'started', ref: this.ref, at: now() });
    await condition(() => this.resolution !== undefined || this.moot, this.timeLimitMs);
    await this.host.gate();
    recorder.decide({ type: 'ended', receipt: { ...this.ref, at: now(), attempts: 1, ...this.answer() } });
  }

  private answer(): Pick<Receipt, 'outcome' | 'result' | 'error'> {
    if (!this.resolution) {
      const code = this.moot ? 'withdrawn' : 'approval_timeout';
      return { outcome: 'refused', error: { code, detail: 'no decision was made' } };
    }
    const { by, note, outcome } = this.resolution;
    return outcome === 'done'
      ? { outcome, result: { by, note } }
      : { outcome: 'refused', result: { by, note }, error: { code: 'denied', detail: note } };
  }
}
