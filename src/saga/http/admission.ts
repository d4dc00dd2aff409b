import type { Logger } from './logger.js';

const RECOUNT_MS = 1000;
const RECOUNT_WHEN_FULL_MS = 200;

/** Turns new sagas away while too many of some kind are open, so that the accepted ones can finish. */
export class Admission {
  private counted = 0;
  private countedAt = 0;
  private admittedSince = 0;
  /** The last count failed. Sagas need no list or count, so they are taken all the same. */
  private isBlind = false;
  private counting?: Promise<void>;

  constructor(
    private readonly limit: number,
    /** Counts those sagas, whichever API took them. */
    private readonly count: () => Promise<number>,
    private readonly logger: Logger,
  ) {}

  async admit(): Promise<boolean> {
    // The count is a query of its own, so it is made only once the estimate nears the limit.
    const age = Date.now() - this.countedAt;
    if (this.estimate >= this.limit) {
      if (age > RECOUNT_WHEN_FULL_MS) void this.recount();
      if (!this.isBlind) await this.counting;
    } else if (age > RECOUNT_MS && (this.estimate > this.limit / 4 || this.countedAt === 0)) {
      void this.recount();
    }
    if (this.estimate >= this.limit && !this.isBlind) return false;
    this.admittedSince++;
    return true;
  }

  /** Takes back the place that `admit` gave. */
  withdraw() {
    this.admittedSince--;
  }

  private get estimate() {
    return this.counted + this.admittedSince;
  }

  private recount() {
    const before = this.admittedSince;
    return (this.counting ??= this.count()
      .then(
        (count) => {
          this.counted = count;
          this.admittedSince -= before;
          this.isBlind = false;
        },
        (error: Error) => {
          if (!this.isBlind)
            this.logger.warn({ cause: error.message }, 'Cannot count open sagas, so none is turned away');
          this.isBlind = true;
        },
      )
      .finally(() => {
        this.countedAt = Date.now();
        this.counting = undefined;
      }));
  }
}
