import { CancellationScope, condition, patched } from '@temporalio/workflow';
import {
  afterRound,
  FAILING_AFTER_MS,
  isLimited,
  mustSettle,
  nextAction,
  nextLimitAt,
  type Action,
  type Round,
} from '../model/attempts.js';
import { isPending, verdictOf, waitOf } from '../model/journal.js';
import { needsAlert, resolveEndsHold } from '../model/operators.js';
import { timers, type Resolution } from '../model/protocol.js';
import { unknownBecause } from '../model/receipt.js';
import type { Cause } from '../model/state.js';
import { MAX_OVERRUN_MS } from './deadline.js';
import { weightOf, type Job } from './jobs.js';
import { now } from './recorder.js';
import { runRound, type Interruption, type RoundResult } from './round.js';
import { allLetStart, Task, type TaskParts } from './task.js';

/** Carries out what `nextAction` and `afterRound` decide for one step or compensation. */
export class ActivityTask extends Task {
  private interrupted = false;
  /** There was news from outside during the round, so a `Pending` at its end may be stale already. */
  private hasNews = false;
  /** The round that is running, or that it waits to begin. */
  private planned?: Round;
  /** Set while a round of regular attempts runs. */
  private round?: Interruption & { scope: CancellationScope; abandon?(): void };

  /** No attempt is made until each task in `ahead` lets it. `firstPlan` is for a call that a batch has tried. */
  constructor(
    parts: TaskParts,
    private readonly job: Job,
    private readonly ahead: Task[] = [],
    private readonly firstPlan: Action = { type: 'begin' },
  ) {
    super(parts, job.ref);
  }

  get isResolvable() {
    return mustSettle(this.journal, this.ref);
  }

  override get endsByDeadline() {
    const { local, poll, endsAt } = this.planned ?? {};
    const isWell = !poll && !this.entry?.failing && !this.isHandedOff;
    // The deadline waits for a pivot in any case.
    return (
      this.phase === 'calling' && (!!local || !!this.job.call.pivot || (!!endsAt && this.isShort && isWell))
    );
  }

  override get isCallingLocally() {
    return this.phase === 'calling' && !!this.planned?.local;
  }

  override get needsThisRun() {
    const isLong = this.isHandedOff || this.job.heartbeatTimeoutMs !== undefined || !!this.entry?.failing;
    return this.isSpared && (isLong || !!this.planned?.followsBatch);
  }

  override interrupt(lastError?: Cause) {
    this.interrupted = true;
    if (!this.round) return;
    this.round.lastError = lastError ?? this.round.lastError;
    this.round.scope.cancel();
    // Whoever is to complete the activity may take hours, and may never look for the cancel.
    if (this.isHandedOff) this.round.abandon?.();
  }

  override retryNow() {
    if (!this.isSpared) this.interrupt();
  }

  override askAgain() {
    if (isPending(this.entry)) this.interrupt();
    else this.hasNews = true;
  }

  override onHandOff() {
    if (this.interrupted) this.interrupt();
  }

  async run() {
    const { journal, job } = this;
    const { coordinator, gate, capacity } = this.parts;
    for (let plan = this.adopt(this.firstPlan); plan.type !== 'end'; this.adopt(plan)) {
      if (plan.type === 'escalate') await condition(() => this.interrupted);
      else if (plan.type === 'attempt' && plan.round?.waitMs) await this.backOff(plan.round.waitMs);
      await coordinator.checkpoint();
      if (this.resolution && !verdictOf(this.entry)) this.settleByHand(this.resolution);

      // An interruption voids the planned round, so that a retry starts with short waits again.
      const action = nextAction(
        journal,
        job,
        this.interrupted && plan.type === 'attempt' ? { type: 'attempt' } : plan,
        Date.now(),
      );
      this.interrupted = false;
      plan = action;
      if (action.type === 'attempt' && !this.hasTurn()) {
        // A retry lifts a hold for all compensations at once, and they must still run in order.
        await condition(() => this.interrupted || this.hasTurn());
      } else if (action.type === 'attempt' && gate.holds(this.ref)) {
        await condition(() => this.interrupted || !gate.holds(this.ref));
      } else if (action.type === 'attempt' && !capacity.admit(this.weight)) {
        plan = { ...action, round: { ...action.round, waitMs: undefined } };
        await condition(() => this.interrupted || capacity.isOpen);
      } else if (action.type === 'attempt') {
        if (action.lastError) this.escalate(action.lastError);
        const round = (this.planned = this.withEnd(action.round));
        const end = await this.attempt(round);
        if (end) gate.note(end.receipt);
        const interrupted = this.interrupted || (this.hasNews && isPending(this.entry));
        plan = end ? afterRound(journal, job, { ...end, round, interrupted }) : { type: 'attempt' };
      } else if (action.type === 'conclude') {
        this.parts.recorder.conclude(this.ref, action.ending);
      } else if (waitOf(this.entry)) {
        this.stopWaiting();
      }
    }
  }

  private adopt(plan: Action) {
    this.planned = plan.type === 'attempt' ? plan.round : undefined;
    if ('lastError' in plan && plan.lastError)
      this.escalate(plan.lastError, plan.type === 'escalate' ? plan.onlyHeld : undefined);
    return plan;
  }

  private backOff(waitMs: number) {
    const { entry, job, ref } = this;
    if (job.version >= 2 && waitMs >= FAILING_AFTER_MS && entry?.error && !entry.failing && !isPending(entry))
      this.parts.recorder.record({ type: 'failing', ref });
    const ms = Math.max(1, Math.min(waitMs, this.limitAt - Date.now()));
    return condition(() => this.interrupted, ms, { summary: timers.retry });
  }

  private withEnd(round: Round): Round {
    const isFree = !this.isShort || round.local || this.job.call.pivot || mustSettle(this.journal, this.ref);
    const endsAt = Math.min(this.limitAt, (!isFree && this.parts.deadline.untimedAt) || Infinity);
    return Number.isFinite(endsAt) ? { ...round, endsAt } : round;
  }

  /** To cut a limited round short would use up its attempts, and a long one would lose its progress. */
  private get isSpared() {
    const isLong = this.isHandedOff || (this.job.heartbeatTimeoutMs !== undefined && !this.entry?.open);
    const isInRound = this.phase === 'calling' || !!this.planned?.followsBatch;
    return isInRound && (isLong || isLimited(this.journal, this.job)) && !isPending(this.entry);
  }

  /** Whether a try may simply run out after the deadline. A cancel reaches one that heartbeats. */
  private get isShort() {
    const { heartbeatTimeoutMs, taskQueue, policy } = this.job;
    return !heartbeatTimeoutMs && !taskQueue && policy.timeoutMs <= MAX_OVERRUN_MS;
  }

  protected get weight() {
    const { input, call, ownArgs } = this.job;
    return weightOf(input, call) * (ownArgs ? 2 : 1);
  }

  private get journal() {
    return this.parts.recorder.journal;
  }

  private get isHandedOff() {
    return waitOf(this.entry)?.kind === 'completion';
  }

  private get limitAt() {
    return nextLimitAt(this.journal, this.job, Date.now());
  }

  private hasTurn() {
    return allLetStart(this.ahead);
  }

  /** Undefined if the round was abandoned. */
  protected async attempt(round: Round): Promise<RoundResult | undefined> {
    const job = { ...this.job, needs: this.parts.gate.needsFor(this.ref) };
    const run = () => runRound(this.parts.recorder, job, round, this.round);
    // A local attempt is not interrupted: it ends within a second anyway.
    this.round = round.local ? undefined : { scope: new CancellationScope() };
    this.currentPhase = 'calling';
    this.hasNews = false;
    const result = await this.unlessAbandoned(this.round?.scope.run(run) ?? run());
    this.currentPhase = 'waiting';
    this.round = undefined;
    return result;
  }

  private unlessAbandoned(running: Promise<RoundResult>) {
    const { round } = this;
    if (!round || this.job.version < 2) return running;
    return new Promise<RoundResult | undefined>((resolve, reject) => {
      running.then(resolve, reject);
      round.abandon = () => {
        round.isAbandoned = true;
        resolve(undefined);
        // Its answer may still come, and settle the step.
        void running.then(() => verdictOf(this.entry) && this.interrupt());
      };
    });
  }

  /** Once nobody asks after a step any more, its outcome is unknown. */
  private stopWaiting() {
    const ending = unknownBecause('still_pending', `it was waiting for ${this.entry!.wait!.detail}`);
    if (!this.journal.finished) this.parts.recorder.conclude(this.ref, ending);
  }

  private escalate(lastError: string, onlyHeld?: true) {
    if (this.entry?.open) return;
    const alerts = needsAlert(this.parts.recorder.active);
    this.parts.recorder.record({ type: 'stuck', ref: this.ref, at: now(), lastError, onlyHeld });
    if (alerts) this.parts.events.raise('needs_attention');
  }

  private settleByHand({ by, note, outcome, result }: Resolution) {
    const intervention = { action: 'resolve', at: now(), by, note, outcome } as const;
    // A patch and not the run's version, so that runs which are on hold at an upgrade gain this too.
    const endsHold = resolveEndsHold(this.journal, this.ref) && patched('saga-resolve-ends-hold');
    this.parts.recorder.record({ type: 'resolved', ref: this.ref, intervention, result, endsHold });
  }
}
