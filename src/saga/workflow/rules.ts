import { workflowInfo } from '@temporalio/workflow';
import type { Journal } from '../model/journal.js';
import { bounded, defaultPolicy, FOREVER_MS, layered, type Policy } from '../model/policy.js';
import { PARENT, type StartMemo } from '../model/protocol.js';
import type { Step, Steps } from './steps.js';

/** A parent may wait for weeks, and calls a person itself if it needs one. */
const parentStep: Step = {
  kind: 'pivot',
  activity: 'sagaAwaitParent',
  options: { pendingLimitMs: FOREVER_MS },
};

export interface SagaOptions<S extends Steps = Steps> extends Partial<Omit<Policy, 'mode'>> {
  /**
   * Whether this run will call each step. While a step is down, the sagas that need it wait before their
   * first effect. One that is not named counts as needed if most sagas of this type call it.
   */
  needs?: { [Name in keyof S]?: boolean };
}

/** What a run was told: its steps, its policy, and the library version whose behaviour it keeps. */
export class Rules {
  readonly policy: Policy;
  readonly isChild: boolean;
  readonly needs: NonNullable<SagaOptions['needs']>;
  private readonly givenDeadlineMs?: number;

  /** A run that no client started learns its version at its first checkpoint. */
  constructor(
    readonly steps: Steps,
    { options: { needs = {}, ...defaults } = {}, start }: { options?: SagaOptions; start?: StartMemo },
    private readonly knownVersion: () => number | undefined,
  ) {
    const given = layered<Partial<Policy>>({}, start?.parent?.policy, defaults, start?.policy);
    this.policy = { ...defaultPolicy, ...bounded(given) };
    this.needs = needs;
    this.isChild = start?.parent !== undefined;
    this.givenDeadlineMs = given.deadlineMs;
  }

  get version() {
    return this.knownVersion() ?? 1;
  }

  get deadlineMs() {
    const ms = this.givenDeadlineMs !== undefined ? this.givenDeadlineMs : this.timeFor(this.steps);
    // Version 1 failed to set a timer of Infinity, so its histories have none.
    return this.version >= 2 ? Math.min(ms + this.policy.cancelWindowMs, FOREVER_MS) : ms;
  }

  msToDeadline(journal: Journal) {
    return this.deadlineMs - this.ageMs(journal);
  }

  msToWindowEnd(journal: Journal) {
    return this.policy.cancelWindowMs && this.policy.cancelWindowMs - this.ageMs(journal);
  }

  step(name: string) {
    const step = this.isChild && name === PARENT.step ? parentStep : this.steps[name];
    if (!step) throw new Error(`This saga ran the step ${name}, which is no longer declared`);
    return step;
  }

  private ageMs(journal: Journal) {
    return Date.now() - new Date(journal.startedAt ?? workflowInfo().startTime).getTime();
  }

  /** The default deadline, which lets each step use up its own time limits once. */
  private timeFor(steps: Steps): number {
    const { timeoutMs } = this.policy;
    const limitOf = ({ timeLimitMs, child, options }: Step) => {
      if (timeLimitMs !== undefined || this.version < 2) return timeLimitMs ?? 0;
      if (child) return options.pendingLimitMs ?? this.timeFor(child.steps ?? {});
      const oneTry = options.timeoutMs ?? (timeoutMs > defaultPolicy.timeoutMs ? timeoutMs : 0);
      return oneTry + (options.pendingLimitMs ?? 0);
    };
    return Object.values(steps).reduce((sum, step) => sum + limitOf(step), defaultPolicy.deadlineMs);
  }
}
