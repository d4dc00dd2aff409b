import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { startTemporal } from '../app/server/temporal-server.js';
import { SagaClient, type StartOptions } from '../client/saga-client.js';
import { partsOf } from '../model/call.js';
import type { Policy } from '../model/policy.js';
import { describeCause, type SagaState } from '../model/state.js';
import { Attendant, TRIAL_TIMEOUT_MS, type Outside } from './attend.js';
import type { Fault, Sighting } from './faults.js';
import { muteExpectedLogs } from './logs.js';
import { Sabotage } from './sabotage.js';
import { withWorkers, type Code } from './workers.js';

export interface SagaSetUp extends Code, Outside {
  workflowType: string;
  /** Saga ids begin with this. */
  idPrefix?: string;
  /** Default: two tries, 10 ms apart, and no cancel window. */
  policy?: Partial<Policy>;
  /** What each saga is started with, such as a memo that its workflow reads. */
  startOptions?: StartOptions;
  /** A running server to use. Default: one is started. */
  address?: string;
}

export interface SagaUnderTest extends SagaSetUp {
  steps: NonNullable<Code['steps']>;
  /** The workflow's arguments for a saga id. Give one for each branch of the flow. */
  inputs: ((id: string) => unknown[] | Promise<unknown[]>)[];
  /** Throws if your books are wrong for this saga. Other sagas may be running meanwhile. */
  check(run: Ended): unknown;
  /** Sagas at once. Default 8. Use 1 if `check` reads totals. */
  concurrency?: number;
}

export interface Ended {
  id: string;
  state: SagaState;
  /** The child sagas that were started, by the steps that lead to them. */
  children: Record<string, { id: string; state: SagaState }>;
}

/** One run of the saga: which of the `inputs`, and what goes wrong. */
export interface Schedule {
  input?: number;
  faults: Fault[];
}

export interface Trial extends Ended {
  schedule: Schedule;
  sightings: Map<string, Sighting>;
  /** The faults that found nothing to strike. */
  missed: Fault[];
  error?: unknown;
}

const FIRST_DEADLINE_MS = 1000;
const LAST_DEADLINE_MS = 32_000;

/** Runs the saga's workers while `use` makes trials on them. */
export async function withTrials<T>(
  saga: SagaSetUp & Pick<SagaUnderTest, 'inputs' | 'check'>,
  use: (trial: (schedule: Schedule) => Promise<Trial>) => Promise<T>,
): Promise<T> {
  const { workflowType, steps } = saga;
  muteExpectedLogs();
  const server = saga.address ? undefined : await startTemporal();
  const connection = await NativeConnection.connect({ address: saga.address ?? server?.address });
  const [client, taskQueue] = [new Client({ connection }), `explore-${randomUUID()}`];
  const policy = { stepAttempts: 2, undoAttempts: 2, retryIntervalMs: 10, cancelWindowMs: 0, ...saga.policy };
  const sagasWith = (changes = {}) =>
    new SagaClient(client, { workflowType, taskQueue, policy: { ...policy, ...changes }, steps });
  const sabotages = new Map<string, Sabotage>();

  async function trial(schedule: Schedule, deadlineMs = FIRST_DEADLINE_MS): Promise<Trial> {
    const id = `${saga.idPrefix ?? ''}${randomUUID().slice(0, 13)}`;
    const sabotage = new Sabotage(id, schedule.faults);
    sabotages.set(id, sabotage);
    const late = schedule.faults.find(({ kind }) => kind === 'deadline');
    const args = await saga.inputs[schedule.input ?? 0]!(id);
    sabotage.deadlineAt = Date.now() + deadlineMs;
    await sagasWith(late && { deadlineMs }).start(id, args, saga.startOptions);

    const attendant = new Attendant(client, sabotage, saga);
    const isAtRest = await attendant.untilAtRest();
    const { states } = attendant;
    const children = [...states].slice(1).map(([id, state]) => [sabotage.family.get(id)!, { id, state }]);
    const ended = { id, state: states.get(id)!, children: Object.fromEntries(children) };
    const result = {
      ...ended,
      schedule,
      sightings: sabotage.sightings,
      missed: schedule.faults.filter((fault) => !sabotage.struck.has(fault)),
    };
    try {
      if (!isAtRest)
        throw new Error(
          `The saga was still running after ${TRIAL_TIMEOUT_MS / 1000} s: ${holdUpsOf(states)}`,
        );
      await sabotage.settle();
      assertFamilyAgrees(states);
      await saga.check(ended);
    } catch (error) {
      return { ...result, error };
    }
    // It is a real timer, and on a busy machine it may fire before the step is reached.
    const wasTooSoon = late && !sabotage.struck.has(late) && ended.state.reason?.code === 'deadline';
    return wasTooSoon && deadlineMs < LAST_DEADLINE_MS ? trial(schedule, deadlineMs * 2) : result;
  }

  try {
    await sagasWith().prepare();
    return await withWorkers(saga, { connection, taskQueue, sabotages }, () =>
      use((schedule) => trial(schedule)),
    );
  } finally {
    await connection.close();
    await server?.stop();
  }
}

function holdUpsOf(states: Map<string, SagaState>) {
  const each = [...states.values()].flatMap(({ open, waiting, log }) => [
    ...open.map(({ step, lastError }) => `${step} has ${lastError}`),
    ...waiting.map(({ step, detail }) => `${step} waits for ${detail}`),
    ...log.flatMap(({ step, outcome, error }) =>
      outcome === 'running' && error ? `${step} has ${describeCause(error)}` : [],
    ),
  ]);
  return `${each.join('; ') || 'its flow is waiting, or has thrown'}. See steps, events and onWaiting`;
}

/** A child commits if its parent does, unless its parent went on after its refusal. */
function assertFamilyAgrees(states: Map<string, SagaState>) {
  for (const [id, child] of [...states].slice(1)) {
    const { sagaId, step, item } = partsOf(id)!;
    const parent = states.get(sagaId)!;
    const isRefused = parent.log.some(
      (entry) => entry.step === step && entry.item === item && entry.outcome === 'refused',
    );
    if (child.finished && parent.finished && child.committed !== (parent.committed && !isRefused))
      throw new Error(`The child ${step} is ${child.status}, but its parent is ${parent.status}`);
  }
}
