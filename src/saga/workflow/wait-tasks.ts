import { condition } from '@temporalio/workflow';
import { entryId } from '../model/journal.js';
import { timers, type Resolution } from '../model/protocol.js';
import type { Ending } from '../model/receipt.js';
import type { StepRef } from '../model/state.js';
import { now } from './recorder.js';
import { Task, type TaskParts } from './task.js';

/** A step that calls nothing, and waits for its answer until a time limit. An operator can give the answer. */
export abstract class WaitTask extends Task {
  readonly isResolvable = true;
  protected abstract readonly kind: 'approval' | 'event';
  /** What it waits for, and what is said if that never comes. */
  protected abstract readonly words: { awaited: string; missed: string };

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
    if (!this.delivery) {
      // A run that the saga was passed on to does not start the clock anew.
      const firstAt = recorder.journal.rolledOver && this.entry?.firstAt;
      const leftMs = Math.max(1, this.timeLimitMs - (firstAt ? Date.now() - Date.parse(firstAt) : 0));
      const detail = `${this.words.awaited}, until ${new Date(Date.now() + leftMs).toISOString()}`;
      recorder.record({
        type: 'started',
        ref: this.ref,
        at: now(),
        wait: { kind: this.kind, since: now(), detail },
      });
      await condition(() => this.isBeingResolved || !!this.delivery || this.isObsolete, leftMs, {
        summary: timers.timeLimit,
      });
      await coordinator.checkpoint();
    }
    if (this.delivery) return this.conclude({ outcome: 'done', result: this.delivery.result });
    if (this.resolution) return this.settleByHand(this.resolution);
    const code = this.isObsolete ? 'withdrawn' : `${this.kind}_timeout`;
    this.conclude({ outcome: 'refused', error: { code, detail: this.words.missed } });
  }

  protected get delivery(): { result?: unknown } | undefined {
    return undefined;
  }

  protected abstract settleByHand(resolution: Resolution): void;

  protected conclude(ending: Ending) {
    this.parts.recorder.conclude(this.ref, ending, 1);
  }
}

export class ApprovalTask extends WaitTask {
  protected readonly kind = 'approval';
  protected readonly words = { awaited: 'a decision', missed: 'no decision was made' };

  protected settleByHand({ by, note, outcome, result }: Resolution) {
    const error = outcome === 'done' ? undefined : { code: 'denied', detail: note };
    this.conclude({ outcome: error ? 'refused' : 'done', result: { by, note, result }, error });
  }
}

export class EventTask extends WaitTask {
  protected readonly kind = 'event';
  protected readonly words = { awaited: 'an event', missed: 'no event came' };

  protected override get delivery() {
    return this.parts.recorder.journal.delivered?.[entryId(this.ref)];
  }

  protected settleByHand({ by, note, outcome, result }: Resolution) {
    const intervention = { action: 'resolve', at: now(), by, note, outcome } as const;
    this.parts.recorder.record({ type: 'resolved', ref: this.ref, intervention, result });
  }
}
