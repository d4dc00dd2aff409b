import { CancellationScope, condition } from '@temporalio/workflow';
import { afterRound, type Action } from '../model/attempts.js';
import { receiptOfAnswer, type Answers, type BatchItem } from '../model/batch.js';
import type { Compensated } from '../model/direction.js';
import { entryOf, isHeld, verdictOf } from '../model/journal.js';
import type { StepRef } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { isBatchable, itemOf, sendBatch } from './batch.js';
import { weightOf, type Job } from './jobs.js';
import type { Parts } from './parts.js';
import { allLetStart, Task } from './task.js';

/** In characters. Even at three bytes each, a batch stays under Temporal's limit of 2 MiB for a payload. */
const MAX_BATCH_WEIGHT = 300_000;
/** Each undo that a hold parks writes history, and no operator settles more than these by hand. */
export const MAX_PARKED = 100;

export interface Group<Member> {
  ref: StepRef;
  /** See `Batch`. */
  wave?: number;
  /** No call is made until each of these lets it. */
  ahead?: Task[];
  jobOf(member: Member): Job;
  /** The task of a call that is in no batch. */
  taskOf(job: Job): Task;
  /** These have their verdicts, or will get none. */
  onEnd?(members: Member[]): void;
}

interface Flight<Member> {
  scope: CancellationScope;
  /** Those that have had no answer, by their items. */
  members: Map<string | undefined, Member>;
  /** A `Pending` from this batch may be stale, or an operator has stepped in. */
  hasNews?: boolean;
  interrupted?: boolean;
}

/**
 * Many calls of one step, or of its undo. It starts them as slots come free, in batches if the step has them.
 * A call gets a task of its own only when it runs alone, so one that waits or succeeds at once costs little.
 */
export class GroupTask<Member extends Compensated> extends Task {
  readonly isResolvable = false;
  override readonly slots = 0;
  private readonly queue: Member[] = [];
  private started = 0;
  private readonly flights = new Set<Flight<Member>>();
  private readonly singles = new Set<Task>();
  private isClosed = false;
  private shared!: Job;
  private batchSize = 1;

  constructor(
    protected override readonly parts: Omit<Parts, 'recall'>,
    private readonly group: Group<Member>,
  ) {
    super(parts, { ...group.ref, item: undefined });
  }

  add(member: Member) {
    if (this.queue.push(member) > 1) return;
    this.shared = this.group.jobOf(member);
    if (isBatchable(this.shared)) this.batchSize = this.parts.rules.step(this.ref.step).options.batch ?? 1;
  }

  /** No more will be added. */
  close() {
    this.isClosed = true;
  }

  override get phase() {
    return this.flights.size > 0 ? 'calling' : this.currentPhase;
  }

  override get entry() {
    return undefined;
  }

  override get isObsolete() {
    const { finished, reason } = this.parts.recorder.journal;
    return finished || (this.ref.action === 'do' && reason !== undefined);
  }

  override get isUnanswered() {
    return false;
  }

  /** Those that wait for a slot give way like the calls that hold the slots. */
  override get letsNextStart() {
    const isStalled = this.queued === 0 || this.room <= 0;
    return isStalled && this.flights.size === 0 && this.singlesLetStart();
  }

  override covers({ step, item }: StepRef) {
    return step === this.ref.step && [...this.flights].some(({ members }) => members.has(item));
  }

  override askAgain() {
    for (const flight of this.flights) flight.hasNews = true;
  }

  override interrupt() {
    for (const flight of this.flights) {
      flight.interrupted = true;
      flight.scope.cancel();
    }
  }

  override onAnswers(answers: Answers) {
    if (answers.step !== this.ref.step || answers.action !== this.ref.action) return;
    for (const flight of this.flights) this.land(flight, answers);
  }

  async run() {
    const isOver = () => this.isClosed && this.queued + this.flights.size + this.singles.size === 0;
    for (;;) {
      await condition(() => isOver() || (this.queued > 0 && (this.isObsolete || this.mayStart)));
      if (isOver()) return;
      await this.parts.coordinator.checkpoint();
      if (this.isObsolete) this.release(this.take(this.queued));
      while (this.queued > 0 && this.mayStart) this.startSome();
    }
  }

  private singlesLetStart() {
    for (const task of this.singles) if (!task.letsNextStart) return false;
    return true;
  }

  private get queued() {
    return this.queue.length - this.started;
  }

  private get room() {
    const { slots } = this.parts.coordinator;
    const room = slots.roomFor(this.ref);
    return isHeld(this.parts.recorder.journal) ? Math.min(room, MAX_PARKED - this.singles.size) : room;
  }

  private get mayStart() {
    const { capacity, gate } = this.parts;
    // While a batch is about to free more slots, it is not worth sending a small one.
    const wanted = this.flights.size > 0 ? Math.min(this.batchSize, this.queued) : 1;
    return (
      this.room >= wanted && capacity.isOpen && !gate.holds(this.ref) && allLetStart(this.group.ahead ?? [])
    );
  }

  private take(count: number) {
    return this.queue.slice(this.started, (this.started += count));
  }

  private startSome() {
    const { items, weight } = this.nextBatch();
    if (items.length < 2) return this.startAlone(this.take(1)[0]!, this.group.taskOf);
    if (this.parts.capacity.admit(weight)) void this.send(this.take(items.length), items);
  }

  /** Only calls that have never been tried, since those need no decision. */
  private nextBatch() {
    const { journal } = this.parts.recorder;
    const most =
      this.batchSize > 1 && !isHeld(journal) ? Math.min(this.batchSize, this.room, this.queued) : 0;
    const { step, action } = this.ref;
    const items: BatchItem[] = [];
    let weight = 0;
    for (const member of this.queue.slice(this.started, this.started + most)) {
      if (entryOf(journal, { step, item: member.item, action })) break;
      const item = itemOf(member, this.shared, () => this.group.jobOf(member), journal.sagaStartedAt);
      const total = weight + weightOf(item);
      if (!item || total > MAX_BATCH_WEIGHT) break;
      items.push(item);
      weight = total;
    }
    return { items, weight };
  }

  private async send(members: Member[], items: BatchItem[]) {
    const flight = {
      scope: new CancellationScope(),
      members: new Map(members.map((member) => [member.item, member])),
    };
    this.flights.add(flight);
    this.parts.coordinator.slots.take(this.ref, members.length);
    const send = () => sendBatch(this.parts, this.shared, items, this.group.wave);
    for (const answers of await flight.scope.run(send)) this.land(flight, answers);
    // After a reset, an earlier run may turn out to have tried these.
    this.parts.coordinator.slots.free(this.ref, flight.members.size);
    for (const member of flight.members.values()) this.startAlone(member, (job) => this.group.taskOf(job));
    this.flights.delete(flight);
  }

  /** Takes a batch's answers, which are in the journal by now. */
  private land({ members, hasNews, interrupted }: Flight<Member>, answers: Answers) {
    const { recorder, coordinator, gate } = this.parts;
    const [settled, deferred]: [Member[], Member[]] = [[], []];
    const before = members.size;
    for (const answer of answers.answers) {
      const member = members.get(answer.item);
      if (!member) continue;
      const receipt = receiptOfAnswer(answers, answer);
      if (members.size === before) gate.note(receipt);
      members.delete(answer.item);
      if (receipt.deferredFor) deferred.push(member);
      else if (verdictOf(entryOf(recorder.journal, receipt))) settled.push(member);
      else
        this.startAlone(member, (job) => {
          const round = { batched: true, attempts: 1, intervalMs: job.policy.retryIntervalMs } as const;
          const isStale = !!interrupted || (!!hasNews && !!receipt.pending);
          const plan: Action = afterRound(recorder.journal, job, { round, receipt, interrupted: isStale });
          return new ActivityTask(this.parts, job, this.group.ahead, plan);
        });
    }
    // They go first, since the saga shows as held back until they have begun again.
    this.queue.splice(this.started, 0, ...deferred);
    coordinator.slots.free(this.ref, before - members.size);
    this.release(settled);
  }

  private startAlone(member: Member, taskOf: (job: Job) => Task) {
    const task = taskOf(this.group.jobOf(member));
    this.singles.add(task);
    void this.parts.coordinator.perform(task).then(() => {
      this.singles.delete(task);
      this.release([member]);
    });
  }

  private release(members: Member[]) {
    if (members.length > 0) this.group.onEnd?.(members);
  }
}
