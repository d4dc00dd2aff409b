import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { SagaClient } from '../client/saga-client.js';
import type { Policy } from '../model/policy.js';
import type { SagaState } from '../model/state.js';
import { sagaPlugin } from '../worker/plugin.js';
import type { Steps } from '../workflow/steps.js';
import { injectFaults, Sabotage, type Fault } from './faults.js';
import { muteExpectedLogs } from './logs.js';
import { startTemporal } from '../app/server/temporal-server.js';

export interface SagaUnderTest extends Pick<
  WorkerOptions,
  'workflowsPath' | 'workflowBundle' | 'activities'
> {
  workflowType: string;
  steps: Steps;
  /** The workflow's arguments for a saga id. Give one for each branch of the flow. */
  inputs: ((id: string) => unknown[] | Promise<unknown[]>)[];
  /** Throws if your books are wrong for this saga. Other sagas may be running meanwhile. */
  check(run: { id: string; state: SagaState }): unknown;
  /** Saga ids begin with this. */
  idPrefix?: string;
  /** Default: two tries, 10 ms apart. */
  policy?: Partial<Policy>;
  /** Sagas at once. Default 8. Use 1 if `check` reads totals. */
  concurrency?: number;
  /** A running server to use. Default: one is started. */
  address?: string;
}

/** One run of the saga: which of the `inputs`, and what goes wrong. */
export interface Schedule {
  input?: number;
  faults: Fault[];
}

export interface Trial {
  schedule: Schedule;
  state: SagaState;
  error?: unknown;
}

const TRIAL_TIMEOUT_MS = 45_000;

/** Runs a worker for the saga while `use` makes trials on it. */
export async function withTrials<T>(
  saga: SagaUnderTest,
  use: (trial: (schedule: Schedule) => Promise<Trial>) => Promise<T>,
): Promise<T> {
  const { workflowType, steps, workflowsPath, workflowBundle, activities } = saga;
  muteExpectedLogs();
  const server = saga.address ? undefined : await startTemporal();
  const connection = await NativeConnection.connect({ address: saga.address ?? server?.address });
  try {
    const taskQueue = `explore-${randomUUID()}`;
    const policy = { stepAttempts: 2, undoAttempts: 2, retryIntervalMs: 10, ...saga.policy };
    const sagas = new SagaClient(new Client({ connection }), { workflowType, taskQueue, policy, steps });
    await sagas.prepare();
    const sabotages = new Map<string, Sabotage>();
    const worker = await Worker.create({
      connection,
      taskQueue,
      workflowsPath,
      workflowBundle,
      activities,
      interceptors: { activity: [injectFaults(sabotages)] },
      plugins: [sagaPlugin({ watchdogEveryMs: false })],
    });

    return await worker.runUntil(() =>
      use(async (schedule) => {
        const id = `${saga.idPrefix ?? ''}${randomUUID().slice(0, 13)}`;
        const sabotage = new Sabotage(schedule.faults);
        sabotages.set(id, sabotage);
        await sagas.start(id, await saga.inputs[schedule.input ?? 0]!(id));
        const { state, atRest } = await attend(sagas, id, steps, sabotage);
        try {
          if (!atRest) throw new Error(`The saga was still running after ${TRIAL_TIMEOUT_MS / 1000} s`);
          await saga.check({ id, state });
          return { schedule, state };
        } catch (error) {
          return { schedule, state, error };
        }
      }),
    );
  } finally {
    await connection.close();
    await server?.stop();
  }
}

/** Plays the people: decides approvals, and ends an outage with one retry. */
async function attend(sagas: SagaClient, id: string, steps: Steps, sabotage: Sabotage) {
  const giveUpAt = Date.now() + TRIAL_TIMEOUT_MS;
  const retried = new Set<string>();
  for (; ; await setTimeout(100)) {
    const state = await sagas.state(id);
    if (state.finished) return { state, atRest: true };
    if (Date.now() > giveUpAt) return { state, atRest: false };

    const running = state.log.filter(({ outcome }) => outcome === 'running');
    for (const { step, item } of running.filter(({ step }) => steps[step]?.kind === 'approval')) {
      const fault = sabotage.faultAt({ step, item, action: 'do' })?.kind;
      const decision = { step, item, by: 'fault explorer', note: fault ?? 'approved' };
      if (fault === 'cancel') await sagas.cancel(id);
      else await sagas.resolve(id, { ...decision, outcome: fault ? 'refused' : 'done' });
    }
    if (state.status !== 'needs_attention') continue;
    const open = JSON.stringify(state.open.map(({ step, item, action }) => [step, item, action]));
    if (retried.has(open) && running.length === 0) return { state, atRest: true };
    if (retried.has(open)) continue;
    retried.add(open);
    sabotage.healed = true;
    await sagas.retry(id);
  }
}
