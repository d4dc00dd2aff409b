// Keeps a run within Temporal's limits for a workflow task and for a history. Before its history grows too
// long, the run continues as new. The new run recalls the journal and runs the flow again, as after a takeover.
import { continueAsNew, proxyActivities, sleep, workflowInfo } from '@temporalio/workflow';
import { entriesOf, isUndecided, waitOf } from '../model/journal.js';
import { EVENTS_OF_A_CALL } from '../model/limits.js';
import { timers, type LibraryActivities } from '../model/protocol.js';
import { unpacked } from './jobs.js';
import type { Parts } from './parts.js';
import { shielded, until } from './scopes.js';
import type { Task } from './task.js';

/** In characters, of which each may take three bytes. The commands of one task may have 4 MiB. */
const MAX_TASK_WEIGHT = 600_000;
/** A run that has grown by this much still replays within its workflow task's ten seconds. */
const GROWTH = { events: 6000, bytes: 10_000_000 };
/** Temporal terminates a run at 51,200 events or 50 MB. */
const LAST_CHANCE = { events: 45_000, bytes: 38_000_000 };

const { sagaPrepareRollover } = proxyActivities<LibraryActivities>({
  startToCloseTimeout: '1 minute',
  retry: { maximumInterval: '10s' },
  summary: 'Prepare to continue as new',
});

/** Says whether a round may be scheduled now. */
export class Capacity {
  /** It rejects with `ContinueAsNew` once the run is ready for that, and never resolves. */
  readonly rolledOver: Promise<never>;
  private continueAsNew!: (reason: unknown) => void;
  private state: 'open' | 'rollingOver' = 'open';
  /** A new run would repeat what the workflow did besides its steps, so this one lasts as long as it can. */
  private hasOwnWork = false;
  private base?: { events: number; bytes: number };
  private task = { at: 0, weight: 0, isFull: false };

  constructor(private readonly parts: Pick<Parts, 'rules' | 'recorder' | 'coordinator' | 'events'>) {
    this.rolledOver = new Promise((_, reject) => (this.continueAsNew = reject));
  }

  get isOpen() {
    return this.state === 'open' && !(this.task.isFull && this.task.at === workflowInfo().historyLength);
  }

  /** If this is false, ask again once it `isOpen`. */
  admit(weight: number): boolean {
    if (this.parts.rules.version < 2) return true;
    if (this.isOpen && this.isTooLong()) {
      this.state = 'rollingOver';
      shielded(() => this.rollOver()).catch(this.continueAsNew);
    }
    if (!this.isOpen) return false;

    const at = workflowInfo().historyLength;
    if (this.task.at !== at) this.task = { at, weight: 0, isFull: false };
    this.task.isFull = this.task.weight > 0 && this.task.weight + weight > MAX_TASK_WEIGHT;
    this.task.weight += weight;
    if (this.task.isFull) void shielded(() => sleep(1, { summary: timers.nextTask }));
    return !this.task.isFull;
  }

  private isTooLong() {
    const { historyLength: events, historySize: bytes } = workflowInfo();
    const base = (this.base ??= { events, bytes });
    // The calls that are under way would write as much again in a new run.
    const allowance = EVENTS_OF_A_CALL * this.parts.coordinator.slots.taken;
    const hasGrown = events > base.events + GROWTH.events + allowance || bytes > base.bytes + GROWTH.bytes;
    if (!(hasGrown && !this.hasOwnWork) && !this.isLastChance()) return false;
    // A request to abort that waits for a pivot is in no history yet.
    return !entriesOf(this.parts.recorder.active).some(isUndecided);
  }

  private isLastChance() {
    const { historyLength, historySize } = workflowInfo();
    const toCome = EVENTS_OF_A_CALL * this.parts.coordinator.slots.taken;
    return historyLength + toCome > LAST_CHANCE.events || historySize > LAST_CHANCE.bytes;
  }

  private async rollOver() {
    const { recorder, coordinator, events } = this.parts;
    const isLastChance = this.isLastChance();
    const { args, hasOwnWork } = await sagaPrepareRollover();
    this.hasOwnWork = hasOwnWork;
    if (hasOwnWork && !isLastChance) return void (this.state = 'open');
    if (hasOwnWork) {
      const detail =
        'its history is full, and a new run would repeat what its workflow does besides its steps';
      await coordinator.abort({ code: 'saga_too_large', detail });
    }
    await this.windDown();
    await events.flush();
    await coordinator.checkpoint();
    if (recorder.journal.finished) return;
    recorder.record({ type: 'rolledOver' });
    await continueAsNew(...args.map(unpacked));
  }

  /** Lets the calls that are doing well end, and cuts short those that only wait. */
  private async windDown() {
    const { coordinator } = this.parts;
    const told = new Set<Task>();
    const isToTell = (task: Task) =>
      task.phase === 'calling' &&
      !told.has(task) &&
      !!(task.entry?.failing ?? task.entry?.open ?? waitOf(task.entry));
    const isQuiet = () => coordinator.tasks.every((task) => task.mayBePassedOn && !task.isBeingResolved);
    while (!isQuiet()) {
      for (const task of coordinator.tasks.filter(isToTell)) {
        told.add(task);
        task.retryNow();
      }
      await until(() => isQuiet() || coordinator.tasks.some(isToTell));
    }
  }
}
