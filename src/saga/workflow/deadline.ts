// A timer is a billable Action and three writes, and most sagas end long before their deadline. So checkpoints
// compare the time, and a timer is set only once nothing else is sure to wake the run by then.
import type { Journal } from '../model/journal.js';
import type { Reason } from '../model/state.js';
import type { Rules } from './rules.js';

/** A try may end this long after the deadline, so a deadline that is nearer gets its timer at once. */
export const MAX_OVERRUN_MS = 60_000;

export class Deadline {
  /** Absent where a timer has watched it from the start. */
  at?: number;
  hasTimer = false;

  constructor(
    private readonly rules: Rules,
    private readonly journal: Journal,
  ) {}

  /** The time by which a round that begins now must end, since nothing else would wake the run. */
  get untimedAt() {
    return this.hasTimer ? undefined : this.at;
  }

  get reason(): Reason {
    const cause = this.journal.outage ? `, since ${this.journal.outage.step} was down` : '';
    return { code: 'deadline', detail: `not committed within ${this.rules.deadlineMs} ms${cause}` };
  }

  reasonIfPassed() {
    return Date.now() >= (this.at ?? Infinity) && !this.journal.committed ? this.reason : undefined;
  }
}
