// Before its history grows too long, a run continues as new. The new run recalls the journal and runs the
// flow again, as after a takeover.
import { ActivityFailure, continueAsNew, proxyActivities, workflowInfo } from '@temporalio/workflow';
import { entriesOf, isUndecided, waitOf } from '../model/journal.js';
import { EVENTS_OF_A_CALL } from '../model/limits.js';
import type { LibraryActivities, RunSummary } from '../model/protocol.js';
import { unpacked } from './jobs.js';
import type { Parts } from './parts.js';
import { now } from './recorder.js';
import { closeRunWith } from './sandbox.js';
import { shielded, until } from './scopes.js';
import type { Task } from './task.js';

/** A run that has grown by this much still replays within its workflow task's ten seconds. */
const GROWTH = { events: 6000, bytes: 10_000_000 };
/** Temporal terminates a run at 51,200 events or 50 MB. */
const LAST_CHANCE = { events: 45_000, bytes: 38_000_000 };
/** An activity's start and end, and those of the workflow task that it wakes. */
const EVENTS_OF_AN_ANSWER = 4;
const MAX_LOOKS = 5;

const { sagaSummarizeRun } = proxyActivities<LibraryActivities>({
  startToCloseTimeout: '1 minute',
  retry: { maximumInterval: '10s', maximumAttempts: 10 },
  summary: 'Prepare to continue as new',
});

export class Rollover {
  /** No round begins meanwhile. */
  isUnderWay = false;
  /** A new run would repeat what the workflow did besides its steps, so this one lasts as long as it can. */
  private staysInRun = false;
  /** The size of the history when the run had recalled. */
  private base?: { events: number; bytes: number };

  constructor(private readonly parts: Pick<Parts, 'recorder' | 'coordinator' | 'events'>) {}

  beginIfDue() {
    const { recorder, coordinator } = this.parts;
    const { historyLength: events, historySize: bytes } = workflowInfo();
    const base = (this.base ??= { events, bytes });
    // The calls that are under way will write this much more, and would again in a new run.
    const toCome = EVENTS_OF_A_CALL * coordinator.slots.taken;
    const isLastChance = events + toCome > LAST_CHANCE.events || bytes > LAST_CHANCE.bytes;
    const hasGrown = events > base.events + GROWTH.events + toCome || bytes > base.bytes + GROWTH.bytes;
    if (!isLastChance && (!hasGrown || this.staysInRun || this.isHeldUp)) return;
    // A request to abort that waits for a pivot is in no history yet.
    if (entriesOf(recorder.active).some((entry) => entry.role === 'pivot' && isUndecided(entry))) return;

    this.isUnderWay = true;
    if (recorder.journal.rolledOver && base.bytes > LAST_CHANCE.bytes)
      this.callPerson('its log alone fills a history');
    else shielded(() => this.rollOver(isLastChance)).catch(closeRunWith);
  }

  private get isHeldUp() {
    return this.parts.coordinator.tasks.some((task) => task.needsThisRun);
  }

  private async rollOver(isLastChance: boolean) {
    const { recorder, coordinator } = this.parts;
    const { journal } = recorder;
    await this.windDown(isLastChance);
    if (!isLastChance && this.isHeldUp) return void (this.isUnderWay = false);

    const summary = await this.summarize();
    if (!summary || summary.hasOwnWork) {
      this.staysInRun = true;
      if (!isLastChance) return void (this.isUnderWay = false);
      const detail = 'a new run would repeat what its workflow does besides its steps';
      await coordinator.abort({ code: 'saga_too_large', detail: `its history is full, and ${detail}` });
      // To undo a saga, a new run does not call the flow. To finish one that has committed, it would.
      if (!summary || journal.committed) return this.callPerson(summary ? detail : 'it could not be read');
    }
    await coordinator.checkpoint();
    if (journal.finished) return;
    recorder.record({ type: 'rolledOver' });
    await continueAsNew(...summary.args.map(unpacked));
  }

  /** Lets the calls that are doing well end, and cuts short those that only wait. */
  private async windDown(isLastChance: boolean) {
    const { coordinator, events } = this.parts;
    const told = new Set<Task>();
    const isParked = ({ entry }: Task) => !!(entry?.failing ?? entry?.open ?? waitOf(entry));
    const isToTell = (task: Task) => task.phase === 'calling' && !told.has(task) && isParked(task);
    const isOver = () =>
      coordinator.tasks.every((task) => task.phase !== 'calling' && !task.isBeingResolved) ||
      (!isLastChance && this.isHeldUp);
    while (!isOver()) {
      for (const task of coordinator.tasks.filter(isToTell)) {
        told.add(task);
        task.interrupt();
      }
      await until(() => isOver() || coordinator.tasks.some(isToTell));
    }
    await events.flush();
  }

  /** Undefined if the history cannot be read. It looks again if anything has happened during a look. */
  private async summarize(): Promise<RunSummary | undefined> {
    try {
      for (let looks = 1; ; looks++) {
        const summary = await sagaSummarizeRun();
        const isCurrent = workflowInfo().historyLength <= summary.eventCount + EVENTS_OF_AN_ANSWER;
        if (isCurrent || summary.hasOwnWork || looks === MAX_LOOKS) return summary;
      }
    } catch (error) {
      if (!(error instanceof ActivityFailure)) throw error;
    }
  }

  private callPerson(cause: string) {
    const lastError = `history_full: ${cause}. To go on all the same, terminate the run and retry`;
    this.parts.recorder.record({ type: 'blocked', at: now(), lastError });
    this.parts.events.raise('needs_attention');
  }
}
