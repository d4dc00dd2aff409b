import type { Call } from '../model/call.js';
import { GRACE_MS } from '../model/policy.js';
import type { Circuit } from './circuit.js';

const LOOK_EVERY_MS = 250;
/** A probe goes ahead when no saga has tried the step for this long. */
const MAX_SILENCE_MS = 10_000;
/** The sagas that keep trying may be ones that the provider chokes on, so new ones go ahead at times too. */
const [MIN_PROBE_GAP_MS, MAX_PROBE_GAP_MS] = [5000, 60_000];
const MAX_DRAIN_MS = 120_000;
const MAX_DRAIN_GAP_MS = 500;
/** How much faster than the line's own pace a bunch is let through. */
const CATCH_UP = 1.2;
/** The pause is part of the try, and must leave the call its whole time limit. */
const MAX_PAUSE_MS = 0.8 * GRACE_MS;

export interface Waiter {
  /** When the saga was first held back. */
  since: number;
  /** By then Temporal has given its place to some worker anew. */
  expiresAt: number;
  /** Lets the saga go on. False if it has ended meanwhile. */
  release(isProbe: boolean): Promise<boolean>;
  /** Gives its place up, for another worker to take. */
  passOn(): Promise<void>;
}

/** The sagas that one worker holds back for one step. A few go ahead as probes, and the rest when it is back. */
export class WaitingLine {
  /** Each worker has a line of its own, so each sends only its share of the probes. */
  workers = 1;
  private readonly waiters = new Map<string, Waiter>();
  private lastProbeAt = 0;
  private drainGapMs = 0;
  private drainBeganAt = 0;
  private nextTryAt = 0;
  private timer?: NodeJS.Timeout;

  constructor(private readonly circuit: Circuit) {}

  /** Whether a saga that comes now need not join. */
  letsPass() {
    return this.circuit.downSince ? this.takeProbe() : this.waiters.size === 0;
  }

  join(sagaId: string, waiter: Waiter) {
    this.waiters.set(sagaId, waiter);
    // The sagas of a worker that has died may come after the drain's pace was set.
    this.drainGapMs = Math.min(this.drainGapMs, MAX_DRAIN_MS / this.waiters.size);
    this.timer ??= this.later(LOOK_EVERY_MS);
  }

  /** They leave evenly, at the rate at which they came, and all within two minutes. */
  beginDrain() {
    const waitedMs = Date.now() - (this.pick('oldest')?.[1].since ?? Date.now());
    this.drainBeganAt = Date.now();
    const gapMs = Math.min(waitedMs, MAX_DRAIN_MS) / (this.waiters.size || 1);
    this.drainGapMs = Math.min(gapMs, MAX_DRAIN_GAP_MS * this.workers);
  }

  /**
   * Sagas that left the line evenly reach the step in bunches after any stall on their way. This is how long
   * the try of such a saga should wait, so that the provider does not see the bunch.
   */
  pauseFor({ sagaStartedAt = '' }: Call) {
    if (this.waiters.size === 0 || this.circuit.downSince || !(Date.parse(sagaStartedAt) < this.drainBeganAt))
      return 0;
    const now = Date.now();
    const at = Math.min(Math.max(now, this.nextTryAt), now + MAX_PAUSE_MS);
    this.nextTryAt = at + this.drainGapMs / CATCH_UP;
    return at - now;
  }

  clear() {
    const waiters = [...this.waiters.values()];
    this.waiters.clear();
    return waiters;
  }

  private takeProbe() {
    const { downSince, lastTryAt, lastNewcomerAt } = this.circuit;
    const [triedAt, probedAt] = [lastTryAt, lastNewcomerAt].map((at) => Math.max(at, this.lastProbeAt));
    // A probe's own first try is a newcomer's, so the gap doubles from one probe to the next.
    const gapMs = Math.min(Math.max(probedAt! - downSince!, MIN_PROBE_GAP_MS), MAX_PROBE_GAP_MS);
    const silenceMs = Math.min(MAX_SILENCE_MS * this.workers, MAX_PROBE_GAP_MS);
    const isDue = Date.now() >= Math.min(probedAt! + gapMs * this.workers, triedAt! + silenceMs);
    if (isDue) this.lastProbeAt = Date.now();
    return isDue;
  }

  private later(ms: number) {
    return setTimeout(() => void this.advance(), ms).unref();
  }

  private async advance() {
    const began = Date.now();
    const isDown = !!this.circuit.downSince;
    // The newest saga has the most time before its deadline, which a probe may need.
    const which = isDown ? 'newest' : 'oldest';
    if (this.pick(which) && (!isDown || this.takeProbe())) {
      // Should the step go down again meanwhile, each saga that is released would join this line anew, for ever.
      for (let next; isDown === !!this.circuit.downSince && (next = this.pick(which));) {
        this.waiters.delete(next[0]);
        if (await next[1].release(isDown)) break;
      }
    }
    const gapMs = isDown ? LOOK_EVERY_MS : this.drainGapMs;
    this.timer = this.waiters.size > 0 ? this.later(Math.max(0, began + gapMs - Date.now())) : undefined;
  }

  private pick(which: 'oldest' | 'newest') {
    const now = Date.now();
    let best: [string, Waiter] | undefined;
    for (const entry of this.waiters) {
      const [sagaId, { since, expiresAt }] = entry;
      if (expiresAt < now) this.waiters.delete(sagaId);
      else if (!best || since < best[1].since === (which === 'oldest')) best = entry;
    }
    return best;
  }
}
