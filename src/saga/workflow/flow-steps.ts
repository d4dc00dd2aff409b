import { CancelledFailure, condition, log } from '@temporalio/workflow';
import { isFlowOver } from '../model/direction.js';
import { entryOf, verdictOf, type Entry } from '../model/journal.js';
import { FOREVER_MS } from '../model/policy.js';
import { PARENT, timers } from '../model/protocol.js';
import type { StepRef } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { ChildTask, tellChildren } from './family.js';
import { GroupTask } from './group-task.js';
import { doJob, unpacked, type Job } from './jobs.js';
import { FlowCalls } from './flow-calls.js';
import type { Parts } from './parts.js';
import { reasonFor, Refusals } from './refusals.js';
import { nextTurn, shielded } from './scopes.js';
import type { Saga, Steps } from './steps.js';
import { allEnded, type Task } from './task.js';
import { parsed } from './validate.js';
import { ApprovalTask, EventTask } from './wait-tasks.js';

/** With this many calls under way, further ones queue up in groups. */
const CROWDED = 500;

/** A call that waits in a group. */
interface Queued extends Omit<StepRef, 'action'> {
  ref: StepRef;
  input: unknown;
  loneMove?: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** What happens when a flow calls a step, or the commit. */
export class FlowSteps {
  readonly refusals: Refusals;
  readonly calls: FlowCalls;
  /** Those that still take calls, by their steps. */
  private readonly groups = new Map<string, GroupTask<Queued>>();
  private readonly pivots: Task[] = [];
  private stopped?: CancelledFailure;
  private committing?: Promise<void>;

  constructor(private readonly parts: Omit<Parts, 'recall'>) {
    this.refusals = new Refusals(parts.rules.version);
    this.calls = new FlowCalls(parts);
  }

  /** The steps as the flow's functions. */
  asSaga<S extends Steps>(): Saga<S> {
    const { rules } = this.parts;
    const callable = (final: boolean) =>
      Object.fromEntries(
        Object.entries(rules.steps)
          .filter(([, { kind }]) => (kind === 'final') === final)
          .map(([step]) => [
            step,
            (input: unknown, loop?: { item: string | number }) => {
              const ref = { step, item: loop && String(loop.item), action: 'do' } as const;
              return this.refusals.watch(ref, this.call(ref, input));
            },
          ]),
      );
    const commit = (value?: unknown) => {
      const [committing, finalSteps] = [this.commit(value), callable(true)];
      if (rules.version < 2) return finalSteps;
      const committed = () => committing.then(() => (this.assertGoingForward(), finalSteps));
      const then: PromiseLike<unknown>['then'] = (onDone, onError) => committed().then(onDone, onError);
      return { ...finalSteps, then };
    };
    return { ...callable(false), commit } as Saga<S>;
  }

  /** Commits once the running steps have ended well. Steps called from here on wait for that. */
  commit(value?: unknown) {
    const { rules, recorder, coordinator, events } = this.parts;
    this.assertGoingForward();
    this.refusals.noteCommit();
    this.groups.clear();
    this.committing ??= shielded(async () => {
      await this.approachCommit(coordinator.tasks);
      if (recorder.journal.rolledOver && !recorder.journal.committed) await this.calls.caughtUp();
      if (rules.isChild) await this.awaitParent(value);
      await coordinator.checkpoint();
      if (isFlowOver(recorder.journal)) return;
      if (!recorder.journal.committed) recorder.commit();
      events.raise('confirmed');
      for (const told of tellChildren(this.parts)) await told;
    });
    return this.committing;
  }

  private call(ref: StepRef, input: unknown) {
    const { rules, recorder, coordinator } = this.parts;
    this.calls.assertRoom(ref);
    const { kind, options } = rules.step(ref.step);
    const isOneOfMany =
      options.batch ||
      coordinator.slots.taken >= CROWDED ||
      this.groups.has(ref.step) ||
      verdictOf(entryOf(recorder.journal, ref));
    if (rules.version < 2 || kind === 'pivot' || !isOneOfMany) return this.run(ref, input);
    return new Promise((resolve, reject) =>
      this.enqueue({ step: ref.step, item: ref.item, ref, input, resolve, reject }),
    );
  }

  private async run(ref: StepRef, input: unknown) {
    const { rules, recorder, coordinator, express } = this.parts;
    this.calls.note(ref);
    const move = this.refusals.noteMove();

    const isAlone = coordinator.isIdle;
    const job = doJob(rules, ref, this.calls.copy(input));
    const task = this.taskFor(express.onCall(job, { isAlone }));
    // A pivot runs alone: after the steps called before it, and before those called after it.
    const isPivot = rules.step(ref.step).kind === 'pivot';
    const turn = isPivot ? this.approachCommit(coordinator.tasks) : this.afterPivots();
    if (isPivot) this.pivots.push(task);
    if (isPivot) this.groups.clear();
    // A call with no item has a key that cannot be random, and may be a step that `patched` has added.
    // A pivot still waits, since it would commit over the calls that the flow has dropped.
    const isSafe = (ref.item === undefined && !isPivot) || verdictOf(entryOf(recorder.journal, ref));
    const caughtUp = isSafe ? undefined : this.calls.caughtUp();
    await coordinator.perform(task, Promise.all([this.committing, turn, ...(caughtUp ? [caughtUp] : [])]));
    return this.answer(ref, isAlone ? move : undefined);
  }

  private afterPivots() {
    return allEnded(this.pivots.filter(({ phase }) => phase !== 'ended'));
  }

  /** As `run`, but without a task or an await for each call, since there may be thousands in one turn. */
  private enqueue(call: Queued) {
    const { recorder, coordinator, express } = this.parts;
    this.calls.note(call.ref);
    const move = this.refusals.noteMove();
    call.input = this.calls.copy(call.input);
    call.loneMove = coordinator.isIdle ? move : undefined;
    express.onQueued({ isAlone: coordinator.isIdle });
    if (verdictOf(entryOf(recorder.journal, call.ref))) this.answerQueued(call);
    else (this.groups.get(call.step) ?? this.openGroup(call.ref)).add(call);
  }

  private openGroup(ref: StepRef) {
    const { rules, coordinator } = this.parts;
    const group = new GroupTask<Queued>(this.parts, {
      ref,
      wave: this.calls.count,
      jobOf: (call) => doJob(rules, call.ref, call.input),
      taskOf: (job) => this.taskFor(job),
      onEnd: (calls) =>
        void coordinator.checkpoint().then(() => calls.forEach((call) => this.answerQueued(call))),
    });
    this.groups.set(ref.step, group);
    // Local activities may end in one turn at a replay that ended in several, and the batches must not differ.
    const closed = nextTurn(() => !coordinator.tasks.some((task) => task.isCallingLocally)).then(() => {
      if (this.groups.get(ref.step) === group) this.groups.delete(ref.step);
      group.close();
    });
    void coordinator.perform(
      group,
      Promise.all([closed, this.committing, this.afterPivots(), this.calls.caughtUp()]),
    );
    return group;
  }

  private answerQueued(call: Queued) {
    const { rules, recorder, coordinator } = this.parts;
    const entry = entryOf(recorder.journal, call.ref);
    try {
      this.assertGoingForward();
      if (verdictOf(entry) !== 'done' || (coordinator.requestedAbort && !recorder.journal.committed))
        return call.resolve(this.answer(call.ref, call.loneMove));
      call.resolve(parsed(rules.step(call.step), call.ref, this.resultOf(entry)));
    } catch (error) {
      call.reject(error);
    }
  }

  private taskFor(job: Job): Task {
    const { kind, timeLimitMs } = this.parts.rules.step(job.ref.step);
    if (timeLimitMs === undefined) return new (kind === 'child' ? ChildTask : ActivityTask)(this.parts, job);
    return new (kind === 'event' ? EventTask : ApprovalTask)(
      this.parts,
      job.ref,
      Math.min(timeLimitMs, FOREVER_MS),
    );
  }

  /** A child's last step is a pivot. Its input is the value that the parent gets. */
  private async awaitParent(value: unknown) {
    const { rules, coordinator } = this.parts;
    const task = new ActivityTask(this.parts, doJob(rules, PARENT, this.calls.copy(value)));
    await coordinator.perform(task);
    if (verdictOf(task.entry) === 'refused')
      coordinator.requestAbort({ ...reasonFor(task.entry!), step: undefined });
  }

  /** The answer comes from the journal, so a step that an earlier run settled is not run again. */
  private async answer(ref: StepRef, loneMove?: number) {
    const { rules, recorder, coordinator, express } = this.parts;
    const entry = entryOf(recorder.journal, ref);
    const result = this.resultOf(entry);
    express.onAnswer(entry);
    await coordinator.checkpoint();
    this.assertGoingForward();
    if (verdictOf(entry) === 'done') {
      if (entry?.role === 'pivot') await this.commit();
      return parsed(rules.step(ref.step), ref, result);
    }
    if (loneMove && rules.version >= 2) await this.refusals.isolate(ref, loneMove);
    throw this.refusals.errorFor(ref, reasonFor(entry!));
  }

  /** Resolves when the saga may commit, or an abort has been requested. */
  private approachCommit(running: Task[]) {
    const { rules, recorder, coordinator } = this.parts;
    const checked = this.checkRefusals(running);
    const leftMs = recorder.journal.committed ? 0 : rules.msToWindowEnd(recorder.journal);
    if (leftMs <= 0) return checked;
    const isStopping = () => !!coordinator.requestedAbort || isFlowOver(recorder.journal);
    return Promise.all([
      checked.then(() => recorder.observe({ type: 'inWindow' })),
      shielded(() => condition(isStopping, leftMs, { summary: timers.window })),
    ]);
  }

  /** A flow may deal with a refusal, but may not commit over one that it never looked at. */
  async checkRefusals(running: Task[]) {
    await allEnded(running);
    for (const ref of this.refusals.unhandled) {
      const entry = entryOf(this.parts.recorder.journal, ref);
      if (!entry || verdictOf(entry) !== 'refused') continue;
      log.warn('The saga is undone for a refusal that its flow never checked with isRefusal', {
        step: ref.step,
      });
      this.parts.coordinator.requestAbort(reasonFor(entry));
    }
  }

  private resultOf(entry?: Entry) {
    return unpacked(this.calls.copy(unpacked(entry?.result)));
  }

  private assertGoingForward() {
    // Thousands of calls may be told so at once, and an error is slow to make.
    if (isFlowOver(this.parts.recorder.journal))
      throw (this.stopped ??= new CancelledFailure('The saga has stopped'));
  }
}
