import { inspect } from 'node:util';
import pMap from 'p-map';
import type { SagaState } from '../model/state.js';
import type { Steps } from '../workflow/steps.js';
import { faultsAt, placeId, type Sighting } from './faults.js';
import { withTrials, type SagaSetUp, type SagaUnderTest, type Schedule, type Trial } from './trial.js';

/** A schedule of faults after which the books were wrong. */
export class FaultFound extends Error {
  override name = 'FaultFound';
  readonly schedule: Schedule;

  constructor({ schedule, state, error }: Trial) {
    const log = state.log.map(({ action, step, outcome }) => `${action} ${step}: ${outcome}`).join(', ');
    super(
      `${error instanceof Error ? error.message : String(error)}\n` +
        `The saga is ${state.status} (${log}). To repeat it:\n\n` +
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
    const reached = new Map<string, Sighting>();
    let runs = 0;
    let schedules: Schedule[] = saga.inputs.map((_, input) => ({ input, faults: [] }));

    while (schedules.length > 0) {
      const trials = await pMap(schedules, trial, { concurrency: saga.concurrency ?? 8 });
      const failed = trials.find(({ error }) => error !== undefined);
      if (failed) throw new FaultFound(failed);
      runs += trials.length;

      // Whatever a run reached for the first time gets every fault, on top of those that led there.
      schedules = [];
      for (const { schedule, ...trial } of trials.toSorted((a, b) => doubts(a) - doubts(b))) {
        for (const place of placesIn(trial, saga.steps)) {
          if (reached.has(placeId(place))) continue;
          reached.set(placeId(place), place);
          schedules.push(
            ...faultsAt(place).map((fault) => ({ ...schedule, faults: [...schedule.faults, fault] })),
          );
        }
      }
    }

    const missed = missedSteps(saga.steps, [...reached.values()]);
    if (missed.length > 0) throw new Error(`No run reached ${missed.join(', ')}. Add an input that does.`);
    return { runs };
  });
}

/** Runs one schedule, such as `exploreFaults` prints, and then `check`. */
export function runSchedule(saga: SagaUnderTest, schedule: Schedule) {
  return withTrials(saga, async (trial) => {
    const result = await trial(schedule);
    if (result.error !== undefined) throw new FaultFound(result);
    if (result.missed.length > 0)
      throw new Error(`The saga never reached ${inspect(result.missed, { breakLength: Infinity })}`);
    return result.state;
  });
}

/** Runs the saga once with no fault, as on mocked activities, and returns its state when it has come to rest. */
export function runSagaOnce({ args = [], ...saga }: SagaSetUp & { args?: unknown[] }): Promise<SagaState> {
  return runSchedule({ steps: {}, ...saga, inputs: [() => args], check: () => {} }, { faults: [] });
}

/** An undo is best tried where it has an effect to take back, so runs whose steps all got through come first. */
function doubts({ schedule, state }: Trial) {
  const noEffect = schedule.faults.some(({ kind }) =>
    /^(fail-always|land-late|request-late|deadline)$/.test(kind),
  );
  return (noEffect ? 2 : 0) + (state.log.some(({ outcome }) => outcome === 'unknown') ? 1 : 0);
}

/** Each step and undo that a trial reached. A child whose steps are not declared shows their kinds as it runs. */
function placesIn({ state, children, sightings }: Omit<Trial, 'schedule'>, steps: Steps): Sighting[] {
  const logs = [
    [undefined, state] as const,
    ...Object.entries(children).map(([child, { state }]) => [child, state] as const),
  ];
  return logs.flatMap(([child, { log }]) =>
    log.map(({ step, item, action }) => {
      const place = { child, step, item, action };
      const seen = sightings.get(placeId(place));
      return {
        ...place,
        kind: seen?.kind ?? stepsOf(steps, child)?.[step]?.kind,
        requests: seen?.requests ?? 0,
      };
    }),
  );
}

const stepsOf = (steps: Steps, child?: string) =>
  (child?.split('/') ?? []).reduce<Steps | undefined>(
    (parent, step) => parent?.[decodeURIComponent(step.split(':')[0]!)]?.child?.steps,
    steps,
  );

/** The declared steps that no trial reached, those of the children that were reached included. */
function missedSteps(steps: Steps, reached: Sighting[]) {
  const declarations = new Set(reached.map(({ child }) => stepsOf(steps, child) ?? {})).add(steps);
  return [...declarations].flatMap((declared) =>
    Object.keys(declared).filter(
      (name) => !reached.some(({ child, step }) => step === name && stepsOf(steps, child) === declared),
    ),
  );
}
