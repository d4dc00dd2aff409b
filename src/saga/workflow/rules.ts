import { workflowInfo } from '@temporalio/workflow';
import type { Journal } from '../model/journal.js';
import { bounded, defaultPolicy, FOREVER_MS, layered, type Policy } from '../model/policy.js';
import type { Steps } from './steps.js';

/** What a run was told: its steps, its policy, and the library version whose behaviour it keeps. */
export class Rules {
  readonly policy: Policy;
  private readonly givenDeadlineMs?: number;

  /** Later policies win. A run that no client started learns its version at its first checkpoint. */
  constructor(
    readonly steps: Steps,
    policies: (Partial<Policy> | undefined)[],
    private readonly knownVersion: () => number | undefined,
  ) {
    const given = layered<Partial<Policy>>({}, ...policies);
    this.policy = { ...defaultPolicy, ...bounded(given) };
    this.givenDeadlineMs = given.deadlineMs;
  }

  get version() {
    return this.knownVersion() ?? 1;
  }

  get deadlineMs() {
    const limits = Object.values(this.steps).map(
      (step) => step.timeLimitMs ?? (this.version >= 2 ? step.options.timeoutMs : 0) ?? 0,
    );
    const ms =
      this.givenDeadlineMs !== undefined
        ? this.givenDeadlineMs
        : limits.reduce((sum, ms) => sum + ms, defaultPolicy.deadlineMs);
    // Version 1 failed to set a timer of Infinity, so its histories have none.
    return this.version >= 2 ? Math.min(ms, FOREVER_MS) : ms;
  }

  msToDeadline(journal: Journal) {
    return new Date(journal.startedAt ?? workflowInfo().startTime).getTime() + this.deadlineMs - Date.now();
  }

  step(name: string) {
    const step = this.steps[name];
    if (!step) throw new Error(`This saga ran the step ${name}, which is no longer declared`);
    return step;
  }
}
