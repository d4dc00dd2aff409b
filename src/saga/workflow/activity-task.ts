import { CancellationScope, condition, patched } from '@temporalio/workflow';
import { afterRound, isLimited, mustSettle, nextAction, type Action, type Round } from '../model/attempts.js';
import { verdictOf } from '../model/journal.js';
import { needsAlert, resolveEndsHold } from '../model/operators.js';
import type { Resolution } from '../model/protocol.js';
import type { Cause } from '../model/state.js';
import type { Job } from './jobs.js';
import { now } from './recorder.js';
import { runRound } from './round.js';
import { Task, type TaskParts } from './task.js';

/** Carries out what `nextAction` and `afterRound` decide for one step or compensation. */
export class ActivityTask extends Task {
  private interrupted = false;
  /** Set while a round of regular attempts runs. */
  private round?: { scope: CancellationScope; lastError?: Cause };

  /** No attempt is made until each task in `ahead` lets it. */
  constructor(
    parts: TaskParts,
    private readonly job: Job,
    private readonly ahead: Task[] = [],
  ) {
    super(parts, job.ref);
  }

  get isResolvable() {
    return mustSettle(this.journal, this.ref);
  }

  override interrupt(lastError?: Cause) {
    this.interrupted = true;
    if (!this.round) return;
    this.round.lastError = lastError ?? this.round.lastError;
    this.round.scope.cancel();
  }

  override retryNow() {
    // To cut a limited round short would use up its attempts.
    if (this.phase !== 'calling' || !isLimited(this.journal, this.job)) this.interrupt();
  }

  async run() {
    const { journal, job } = this;
    for (let plan: Action = { type: 'begin' }; plan.type !== 'end';) {
      if (plan.type === 'escalate') await condition(() => this.interrupted);
      else if (plan.type === 'attempt' && plan.round?.waitMs)
        await condition(() => this.interrupted, plan.round.waitMs);
      await this.parts.coordinator.checkpoint();
      if (this.resolution && !verdictOf(this.entry)) this.settleByHand(this.resolution);

      // An interruption voids the planned round, so that a retry starts with short waits again.
      const action = nextAction(
        journal,
        job,
        this.interrupted && plan.type === 'attempt' ? { type: 'attempt' } : plan,
      );
      this.interrupted = false;
      plan = action;
      if (action.type === 'attempt' && !this.hasTurn()) {
        // A retry lifts a hold for all compensations at once, and they must still run in order.
        await condition(() => this.interrupted || this.hasTurn());
      } else if (action.type === 'attempt') {
        const receipt = await this.attempt(action.round);
        plan = afterRound(journal, job, { round: action.round, receipt, interrupted: this.interrupted });
      }
      if ('lastError' in plan && plan.lastError)
        this.escalate(plan.lastError, plan.type === 'escalate' ? plan.onlyHeld : undefined);
    }
  }

  private get journal() {
    return this.parts.recorder.journal;
  }

  private hasTurn() {
    return this.ahead.every((task) => task.letsNextStart);
  }

  private async attempt(round: Round) {
    const run = () => runRound(this.parts.recorder, this.job, round, () => this.round?.lastError);
    // A local attempt is not interrupted: it ends within a second anyway.
    this.round = round.local ? undefined : { scope: new CancellationScope() };
    this.currentPhase = 'calling';
    const receipt = await (this.round?.scope.run(run) ?? run());
    this.currentPhase = 'waiting';
    this.round = undefined;
    return receipt;
  }

  private escalate(lastError: string, onlyHeld?: true) {
    if (this.entry?.open) return;
    const alerts = needsAlert(this.journal);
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
