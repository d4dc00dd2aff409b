import { CancellationScope, condition, patched } from '@temporalio/workflow';
import type { Receipt } from '../model/call.js';
import { isHeld, verdictOf } from '../model/journal.js';
import { CUT_OFF_BY_RESET, type Resolution } from '../model/protocol.js';
import { describeCause, refOf } from '../model/state.js';
import { now } from './recorder.js';
import { intervalAfter, runRound, type Job, type Round } from './round.js';
import { Task, type TaskHost } from './task.js';

const NO_ANSWER = { code: 'no_answer', detail: '' };

/** A round and the wait before it, or `person`: no tries until an operator acts. */
type Plan = (Round & { waitMs?: number }) | 'start' | 'person';

export interface ActivityTaskOptions {
  /** The first try is a local activity. */
  local?: boolean;
  /** Its input is lost, so it is never tried. */
  onlyByHand?: boolean;
  /** Tasks that must have ended, or be open, before a try. */
  ahead?: Task[];
}

export class ActivityTask extends Task {
  private interrupted = false;
  private scope?: CancellationScope;

  constructor(
    host: TaskHost,
    private readonly job: Job,
    private readonly options: ActivityTaskOptions = {},
  ) {
    super(host, refOf(job.call));
  }

  get resolvable() {
    return this.insists;
  }

  override get isRationed() {
    const { doubted, outcome } = this.entry ?? {};
    return (
      this.host.version >= 2 && (this.job.maxAttempts !== undefined || !!doubted || outcome === 'refused')
    );
  }

  /** Temporal does not say how many tries an interrupted round made, so any round uses up the allowance. */
  private get isSpent() {
    return this.isRationed && !!this.entry?.tried;
  }

  override interrupt() {
    this.interrupted = true;
    this.scope?.cancel();
  }

  async run() {
    const { recorder } = this.host;
    let plan: Plan | undefined = 'start';
    while (plan) {
      if (plan === 'person') await condition(() => this.interrupted);
      else if (plan !== 'start' && plan.waitMs) await condition(() => this.interrupted, plan.waitMs);
      await this.host.gate();
      if (this.resolution && !verdictOf(this.entry)) this.settleByHand(this.resolution);
      if (this.moot) return;

      let round: Round = typeof plan === 'string' || this.interrupted ? this.firstRound() : plan;
      if (plan === 'start' && this.options.local && !this.insists)
        round = { ...round, local: true, attempts: 1 };
      this.interrupted = false;
      if (this.isSpent) {
        if (!this.insists) return;
        this.open(describeCause(this.entry?.error ?? NO_ANSWER));
        plan = 'person';
      } else if (isHeld(recorder.journal) && this.insists) {
        this.open('held by an operator', true);
        plan = 'person';
      } else if (this.options.onlyByHand) {
        this.open(describeCause(this.entry?.error ?? NO_ANSWER));
        plan = 'person';
      } else if (!this.isNext()) {
        // A retry lifts a hold for all undos at once, and they must still run in order.
        await condition(() => this.interrupted || this.isNext());
        plan = round;
      } else {
        plan = this.planAfter(round, await this.try(round));
      }
    }
  }

  private isNext() {
    return this.options.ahead?.every((task) => task.givesWay) ?? true;
  }

  private firstRound(): Round {
    const { stepAttempts, undoAttempts, retryIntervalMs } = this.job.policy;
    const owed = this.ref.action === 'undo' || this.host.recorder.journal.committed;
    return {
      attempts: this.job.maxAttempts ?? (owed ? undoAttempts : stepAttempts),
      intervalMs: retryIntervalMs,
    };
  }

  private async try(round: Round) {
    const run = () => runRound(this.host.recorder, this.job, round);
    // A local try is not interrupted: it ends within a second anyway.
    this.scope = round.local ? undefined : new CancellationScope();
    this.trying = true;
    const receipt = await (this.scope?.run(run) ?? run());
    this.trying = false;
    this.scope = undefined;
    return receipt;
  }

  private planAfter(round: Round, receipt: Receipt): Plan | undefined {
    if (verdictOf(this.entry)) return undefined;
    const { policy } = this.job;
    const lastError = describeCause(receipt.error ?? NO_ANSWER);

    if (receipt.halt === 'person' || (receipt.halt && this.insists)) {
      this.open(lastError);
      return 'person';
    }
    if (this.isSpent || this.interrupted || receipt.error?.code === CUT_OFF_BY_RESET)
      return this.firstRound();
    if (round.local && !receipt.halt) {
      // A local try that was cut off after a second does not count as one of the step's tries.
      if (receipt.error?.code === 'timeout') return this.firstRound();
      const waitMs = receipt.retryAfterMs ?? policy.retryIntervalMs;
      const attempts = policy.stepAttempts - 1;
      return attempts ? { waitMs, attempts, intervalMs: intervalAfter(2, policy) } : undefined;
    }
    if (!this.insists) return undefined;
    this.open(lastError);
    const intervalMs = intervalAfter(receipt.attempts + 1, policy);
    return { intervalMs, waitMs: receipt.retryAfterMs ?? intervalMs };
  }

  private open(lastError: string, onlyHeld?: true) {
    if (this.entry?.open) return;
    const { recorder } = this.host;
    // One alert brings a person to the saga; whoever holds it is there already.
    const known =
      isHeld(recorder.journal) || Object.values(recorder.journal.entries).some((entry) => entry.open);
    recorder.decide({ type: 'stuck', ref: this.ref, at: now(), lastError, onlyHeld });
    if (!known) this.host.raise('needs_attention');
  }

  private settleByHand({ by, note, outcome, result }: Resolution) {
    const intervention = { action: 'resolve', at: now(), by, note, outcome } as const;
    const { recorder } = this.host;
    // A hold is for settling what is open. Left standing, it would park the later steps with no alert.
    // After the last open undo there is nothing left to park.
    const isLastOpen = Object.values(recorder.journal.entries).every(
      (entry) => !entry.open || entry === this.entry,
    );
    const endsHold =
      isHeld(recorder.journal) && this.ref.action === 'do' && isLastOpen && patched('saga-resolve-ends-hold');
    recorder.decide({ type: 'resolved', ref: this.ref, intervention, result, endsHold });
  }
}
