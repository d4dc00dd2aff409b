import { condition } from '@temporalio/workflow';
import { FAILING_AFTER_MS } from '../model/attempts.js';
import type { Compensated } from '../model/direction.js';
import { entriesOf, entryOf, isHeld, verdictOf } from '../model/journal.js';
import { timers } from '../model/protocol.js';
import type { Reason } from '../model/state.js';
import { ActivityTask } from './activity-task.js';
import { GroupTask, MAX_PARKED } from './group-task.js';
import { undoJob, type Job } from './jobs.js';
import type { Parts } from './parts.js';
import type { Task } from './task.js';

/** With this many of its undos failing, a step's further ones hold up nothing, not even for seconds. */
const DOWN_AT = 2;

const undoOf = ({ step, item }: Compensated) => ({ step, item, action: 'undo' }) as const;

/** Starts the undos of a plan in its order, each once those before it are settled or give way. */
export class Undoing {
  private readonly running: Promise<void>[] = [];
  /** For each step whose undo is down or has no slot left, the undos that wait for it off to the side. */
  private readonly sidings = new Map<string, GroupTask<Compensated>>();

  constructor(
    private readonly parts: Omit<Parts, 'recall'>,
    private readonly reason: Reason,
  ) {}

  async run(whole: Compensated[]) {
    const { rules, recorder, coordinator } = this.parts;
    const { journal } = recorder;
    const [isStrict, isFirstVersion] = [rules.policy.undoOrder === 'strict', rules.version < 2];
    const plan = whole.filter((done) => isFirstVersion || !verdictOf(entryOf(journal, undoOf(done))));
    const mayGoOn = () => isFirstVersion || !isHeld(journal) || coordinator.slots.taken < MAX_PARKED;

    for (let from = 0, to; from < plan.length; from = to) {
      if (!mayGoOn()) await condition(mayGoOn);
      const first = plan[from]!;
      const isOfWave = (done?: Compensated) =>
        !isStrict && first.wave !== undefined && done?.wave === first.wave && done.step === first.step;
      for (to = from + 1; isOfWave(plan[to]);) to++;

      if (!isFirstVersion && this.isBlocked(first)) {
        for (const done of plan.slice(from, to)) this.sidingOf(first).add(done);
        continue;
      }
      const job = undoJob(rules, first, this.reason);
      const task =
        to - from > 1 ? this.together(plan.slice(from, to)) : new ActivityTask(this.parts, job, this.ahead);
      const ended = coordinator.perform(task);
      this.running.push(ended);
      await (isStrict ? ended : Promise.race([ended, this.untilGivesWay(task, job)]));
    }
    for (const siding of this.sidings.values()) siding.close();
    await Promise.all(this.running);
  }

  private untilGivesWay(task: Task, { taskQueue, policy, ref }: Job) {
    const letsNextStart = () => task.letsNextStart;
    if (!taskQueue || task instanceof GroupTask) return condition(letsNextStart);
    // Another queue's worker may lack the plugin, which would say that it fails. Its first try is over by then.
    return condition(letsNextStart, policy.timeoutMs + FAILING_AFTER_MS, { summary: timers.giveWay }).then(
      (has) => (has || this.parts.recorder.record({ type: 'failing', ref }), condition(letsNextStart)),
    );
  }

  private get ahead() {
    return this.parts.coordinator.tasks.filter(({ ref }) => !this.sidings.has(ref.step));
  }

  private isBlocked(done: Compensated) {
    const { recorder, coordinator } = this.parts;
    if (coordinator.isIdle || isHeld(recorder.journal)) return false;
    const failing = entriesOf(recorder.active).filter(
      ({ step, action, failing }) => step === done.step && action === 'undo' && failing,
    );
    return failing.length >= DOWN_AT || coordinator.slots.roomFor(undoOf(done)) <= 0;
  }

  private together(wave: Compensated[]) {
    const group = this.groupFor(wave[0]!, this.ahead);
    for (const done of wave) group.add(done);
    group.close();
    return group;
  }

  private sidingOf(done: Compensated) {
    if (!this.sidings.has(done.step)) {
      const siding = this.groupFor(done, []);
      this.sidings.set(done.step, siding);
      this.running.push(this.parts.coordinator.perform(siding));
    }
    return this.sidings.get(done.step)!;
  }

  private groupFor(done: Compensated, ahead: Task[]) {
    return new GroupTask<Compensated>(this.parts, {
      ref: undoOf(done),
      ahead,
      jobOf: (member) => undoJob(this.parts.rules, member, this.reason),
      taskOf: (job) => new ActivityTask(this.parts, job, ahead),
    });
  }
}
