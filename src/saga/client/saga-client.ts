import { isDeepStrictEqual } from 'node:util';
import { WorkflowExecutionAlreadyStartedError, type Client, type WorkflowOptions } from '@temporalio/client';
import { isOutstanding } from '../model/journal.js';
import type { Policy } from '../model/policy.js';
import {
  attributes,
  memoFields,
  updates,
  type CancelAnswer,
  type Control,
  type Resolution,
  type Signature,
  type StartMemo,
} from '../model/protocol.js';
import { refOf, type Intervention, type SagaState, type Status } from '../model/state.js';
import type { Steps } from '../workflow/steps.js';
import { orIfNotFound, SagaRejection } from './errors.js';
import type { RunHistory } from './history.js';
import { Finder, quoted, type Page } from './list.js';
import { registerAttributes } from './namespace.js';
import { readState } from './read.js';
import { readAlone, readRun } from './runs.js';
import { sendUpdate } from './update.js';
import { waitForEnd, type WaitOptions } from './wait.js';

export interface SagaClientOptions {
  workflowType: string;
  taskQueue: string;
  /** Recorded with each start, so changing it affects no saga in flight. */
  policy?: Partial<Policy>;
  /** The saga's declared steps. Without them, express mode undoes every step after any refusal. */
  steps?: Steps;
}

export type StartOptions = Pick<
  WorkflowOptions,
  'staticSummary' | 'requestEagerStart' | 'workflowTaskTimeout'
>;

/** Starts, reads and steers the sagas of one workflow type. A saga's id is its workflow id. */
export class SagaClient {
  private readonly finder: Finder;
  private preparing?: Promise<void>;

  constructor(
    private readonly client: Client,
    private readonly options: SagaClientOptions,
  ) {
    this.finder = new Finder(client);
  }

  /** Registers missing search attributes. Starting and listing call it themselves. */
  prepare(): Promise<void> {
    return (this.preparing ??= registerAttributes(this.client).catch((error: unknown) => {
      this.preparing = undefined;
      throw error;
    }));
  }

  /** Starts a saga at most once. The same id with other arguments is a `SagaRejection`. */
  async start(id: string, args: unknown[], options?: StartOptions): Promise<'started' | 'exists'> {
    const { workflowType, taskQueue, policy, steps } = this.options;
    const memo = { policy, steps: steps && policy?.mode === 'express' ? Object.keys(steps) : undefined };
    const run = { workflowType, taskQueue, args };
    if (await this.startRun(id, run, memo, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' }))
      return 'started';
    const stored = (await readAlone(this.client, id)).args;
    if (isDeepStrictEqual(stored, JSON.parse(JSON.stringify(args)))) return 'exists';
    throw new SagaRejection('conflict', 'This id was used before, with other content');
  }

  exists(id: string): Promise<boolean> {
    return readAlone(this.client, id).then(() => true, orIfNotFound(false));
  }

  /** The state and the log, from event history. Needs no worker. */
  state(id: string): Promise<SagaState> {
    return readState(this.client, id);
  }

  /** The state as soon as the saga is confirmed or cancelled, or as it stands when the time is up. */
  wait(id: string, options?: WaitOptions): Promise<SagaState> {
    return waitForEnd(this.client, id, options);
  }

  /** A page of sagas, open ones first. Lists lag a little behind `state`. */
  async list({
    status,
    limit = 50,
    cursor,
  }: { status?: Status; limit?: number; cursor?: string } = {}): Promise<Page> {
    const query = await this.query(status);
    for (let from = cursor; ;) {
      const page = await this.finder.page(query, limit, from);
      const sagas = page.sagas.filter((saga) => !status || saga.status === status);
      if (sagas.length > 0 || !page.next) return { sagas, next: page.next };
      from = page.next;
    }
  }

  /** Every saga, or every one with a status. */
  async *all(status?: Status) {
    for await (const saga of this.finder.all(await this.query(status))) {
      if (!status || saga.status === status) yield saga;
    }
  }

  /** How many sagas are `pending` or `compensating`. */
  async countInFlight(): Promise<number> {
    const inFlight = `${attributes.status.name} IN ('pending', 'compensating')`;
    return (
      await this.client.workflow.count(
        `${await this.query()} AND ExecutionStatus = 'Running' AND ${inFlight}`,
      )
    ).count;
  }

  /** Says `undoing` only when that is certain. Waits for a worker, and for the answer to a pivot. */
  async cancel(id: string): Promise<CancelAnswer> {
    for (;;) {
      const run = await readRun(this.client, id);
      if (run.journal.committed) return 'committed';
      if (run.stopped) {
        await this.resume(id, run);
        continue;
      }
      if (run.journal.reason) return 'undoing';
      if (run.closed) throw new SagaRejection('conflict', 'The run has ended');
      const sent = await sendUpdate<CancelAnswer>(this.client, id, updates.cancel);
      if (sent) return sent.answer;
    }
  }

  /** Tries what is open again, lifts a hold, and finishes a stopped run from its history. */
  async retry(id: string, signature: Signature = {}): Promise<void> {
    const run = await readRun(this.client, id);
    const { committed, reason, entries } = run.journal;
    if (run.stopped) await this.resume(id, run, { action: 'retry', ...signature });
    else if (!run.closed && (committed || reason || Object.values(entries).some(isOutstanding))) {
      await sendUpdate(this.client, id, updates.retry, signature);
    }
  }

  /** Stops all tries until a retry. Resolves once none is running. */
  async hold(id: string, signature: Signature = {}): Promise<void> {
    const run = await readRun(this.client, id);
    if (run.stopped) await this.resume(id, run, { action: 'hold', ...signature });
    const running = (await this.state(id)).log.filter(({ outcome, error }) => outcome === 'running' && error);
    const request: Control = {
      ...signature,
      errors: running.map((entry) => ({ ...refOf(entry), error: entry.error })),
    };
    if (!(await sendUpdate(this.client, id, updates.hold, request)) && !run.stopped)
      throw new SagaRejection('conflict', 'Nothing is open');
  }

  /** Records that a person settled a step. With an `outcome`, it also decides an approval. */
  async resolve(id: string, resolution: Resolution): Promise<void> {
    if (await sendUpdate(this.client, id, updates.resolve, resolution)) return;
    const { stopped } = await readAlone(this.client, id);
    throw new SagaRejection(
      'conflict',
      stopped ? 'The run has stopped: hold or retry it first' : 'Nothing is open',
    );
  }

  private async query(status?: Status) {
    await this.prepare();
    const { workflowType, taskQueue } = this.options;
    const ours = `WorkflowType = ${quoted(workflowType)} AND TaskQueue = ${quoted(taskQueue)}`;
    return `${ours} AND ${await this.finder.withStatus(status)}`;
  }

  /** Starts a run that takes over from a stopped one, unless somebody else just did. */
  private async resume(id: string, run: RunHistory, request?: Omit<Intervention, 'at'>) {
    const { runId, stopped } = run;
    const { at, ...reason } = stopped!;
    const { staticSummary } = await this.client.workflow.getHandle(id, runId).describe();
    const intervention = request && { ...request, at: new Date().toISOString() };
    const memo = { ...run.start, resumes: { runId, reason, intervention } };
    const options = {
      staticSummary: await staticSummary(),
      workflowIdReusePolicy: 'ALLOW_DUPLICATE_FAILED_ONLY',
    } as const;
    await this.startRun(id, run, memo, options);
  }

  private async startRun(
    workflowId: string,
    { workflowType, taskQueue, args }: Pick<RunHistory, 'workflowType' | 'taskQueue' | 'args'>,
    memo: StartMemo,
    options: Partial<WorkflowOptions>,
  ): Promise<boolean> {
    await this.prepare();
    try {
      await this.client.workflow.start(workflowType, {
        ...options,
        workflowId,
        taskQueue,
        args,
        memo: { [memoFields.start]: memo },
        typedSearchAttributes: [
          { key: attributes.status, value: 'pending' },
          { key: attributes.unfinished, value: 'yes' },
          ...(memo.resumes ? [{ key: attributes.takesOver, value: 'yes' }] : []),
        ],
      });
      return true;
    } catch (error) {
      if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
      throw error;
    }
  }
}
