import { inspect } from 'node:util';
import pMap from 'p-map';
import { entryId } from '../model/journal.js';
import type { LogEntry } from '../model/state.js';
import type { FaultKind } from './faults.js';
import { withTrials, type SagaUnderTest, type Schedule, type Trial } from './trial.js';

const anywhere: FaultKind[] = [
  'refuse',
  'fail',
  'fail-always',
  'lose-reply',
  'lose-every-reply',
  'run-twice',
  'cancel',
];

/** A schedule of faults after which the books were wrong. */
export class FaultFound extends Error {
  override name = 'FaultFound';
  readonly schedule: Schedule;

  constructor({ schedule, state, error }: Trial) {
    const log = state.log.map(({ action, step, outcome }) => `${action} ${step}: ${outcome}`).join(', ');
    super(
      `${error instanceof Error ? error.message : String(error)}\n` +
        `The saga ended ${state.status} (${log}). To repeat it:\n\n` +
        `await runSchedule(saga, ${inspect(schedule, { depth: 3, breakLength: Infinity, compact: true })});\n`,
      { cause: error },
    );
    this.schedule = schedule;
  }
}

/**
 * Runs the saga with each fault at each step and each undo, and `check` after every run. Schedules grow
 * one fault at a time, so the `FaultFound` that it throws holds a shortest one.
 */
export function exploreFaults(saga: SagaUnderTest): Promise<{ runs: number }> {
  return withTrials(saga, async (trial) => {
    const reached = new Map<string, LogEntry>();
    let runs = 0;
    let schedules: Schedule[] = saga.inputs.map((_, input) => ({ input, faults: [] }));

    while (schedules.length > 0) {
      const trials = await pMap(schedules, trial, { concurrency: saga.concurrency ?? 8 });
      const failed = trials.find(({ error }) => error !== undefined);
      if (failed) throw new FaultFound(failed);
      runs += trials.length;

      // Whatever a run reached for the first time gets every fault, on top of those that led there.
      schedules = [];
      for (const { schedule, state } of trials.toSorted((a, b) => doubts(a) - doubts(b))) {
        for (const entry of state.log) {
          if (reached.has(entryId(entry))) continue;
          reached.set(entryId(entry), entry);
          schedules.push(
            ...faultsFor(saga, entry).map((fault) => ({ ...schedule, faults: [...schedule.faults, fault] })),
          );
        }
      }
    }

    const missed = Object.keys(saga.steps).filter(
      (name) => ![...reached.values()].some(({ step }) => step === name),
    );
    if (missed.length > 0) throw new Error(`No run reached ${missed.join(', ')}. Add an input that does.`);
    return { runs };
  });
}

/** Runs one schedule, such as `exploreFaults` prints, and then `check`. */
export function runSchedule(saga: SagaUnderTest, schedule: Schedule) {
  return withTrials(saga, async (trial) => {
    const result = await trial(schedule);
    if (result.error !== undefined) throw new FaultFound(result);
    return result.state;
  });
}

/** An undo is best tried where it has an effect to take back, so runs whose steps all got through come first. */
function doubts({ schedule, state }: Trial) {
  const noEffect = schedule.faults.some(({ kind }) => kind === 'fail-always' || kind === 'land-late');
  return (noEffect ? 2 : 0) + (state.log.some(({ outcome }) => outcome === 'unknown') ? 1 : 0);
}

function faultsFor({ steps }: SagaUnderTest, { step, item, action }: LogEntry) {
  const { kind } = steps[step]!;
  const kinds: FaultKind[] = kind === 'approval' ? ['refuse', 'cancel'] : [...anywhere];
  if (kind === 'undoable' && action === 'do') kinds.push('land-late');
  return kinds.map((fault) => ({ step, ...(item !== undefined && { item }), action, kind: fault }));
}
