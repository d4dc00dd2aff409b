import { condition } from '@temporalio/workflow';
import { isObsolete } from '../model/attempts.js';
import type { Receipt } from '../model/call.js';
import type { StepRef } from '../model/state.js';
import { now } from './recorder.js';
import { Task, type TaskParts } from './task.js';

/** A step whose answer comes from a person, through the `resolve` update. */
export class ApprovalTask extends Task {
  readonly isResolvable = true;

  constructor(
    parts: TaskParts,
    ref: StepRef,
    private readonly timeLimitMs: number,
  ) {
    super(parts, ref);
  }

  async run() {
    const { recorder, coordinator } = this.parts;
    await coordinator.checkpoint();
    if (this.isObsolete) return;
    const waitsFor = `a decision, until ${new Date(Date.now() + this.timeLimitMs).toISOString()}`;
    recorder.record({ type: 'started', ref: this.ref, at: now(), waitsFor });
    await condition(() => this.isBeingResolved || this.isObsolete, this.timeLimitMs);
    await coordinator.checkpoint();
    recorder.record({ type: 'ended', receipt: { ...this.ref, at: now(), attempts: 1, ...this.answer() } });
  }

  private get isObsolete() {
    return isObsolete(this.parts.recorder.journal, this.ref);
  }

  private answer(): Pick<Receipt, 'outcome' | 'result' | 'error'> {
    if (!this.resolution) {
      const code = this.isObsolete ? 'withdrawn' : 'approval_timeout';
      return { outcome: 'refused', error: { code, detail: 'no decision was made' } };
    }
    const { by, note, outcome, result } = this.resolution;
    return outcome === 'done'
      ? { outcome, result: { by, note, result } }
      : { outcome: 'refused', result: { by, note, result }, error: { code: 'denied', detail: note } };
  }
}
