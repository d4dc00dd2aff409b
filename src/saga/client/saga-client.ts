import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Client, WorkflowOptions } from '@temporalio/client';
import { isHeld, isOutstanding } from '../model/journal.js';
import { bounded, mistakeIn, type Policy } from '../model/policy.js';
import {
  attributes,
  ON_HOLD,
  updates,
  type CancelAnswer,
  type Control,
  type Resolution,
  type Retry,
  type Signature,
} from '../model/protocol.js';
import { refOf, type SagaState, type Status } from '../model/state.js';
import { pack, unpack } from '../model/values.js';
import type { Steps } from '../workflow/steps.js';
import { grpc, grpcCodeOf, orIfNotFound, SagaRejection } from './errors.js';
import { Finder, type Page } from './list.js';
import { registerAttributes } from './namespace.js';
import { stateOfRun } from './read.js';
import { packedArgs, readAlone, withOtherRuns } from './runs.js';
import { startRun } from './start.js';
import { takeOver } from './takeover.js';
import { sendUpdate } from './update.js';
import { countRows, quoted } from './visibility.js';
import { waitForEnd, type WaitOptions } from './wait.js';

const MAX_JUST_STARTED = 10_000;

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
  /** Ids that are known to be of our workflow type, which saves a `wait` after a `start` one read. */
  private readonly justStarted = new Set<string>();

  constructor(
    private readonly client: Client,
    private readonly options: SagaClientOptions,
  ) {
    const mistake = mistakeIn(options.policy ?? {});
    if (mistake) throw new TypeError(`policy: ${mistake}`);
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
    const memo = {
      sagaStartedAt: new Date().toISOString(),
      policy: policy && bounded(policy),
      steps: steps && policy?.mode === 'express' ? Object.keys(steps) : undefined,
    };
    const run = { sagaId: id, workflowType, taskQueue, args };
    const start = () =>
      startRun(this.client.workflow, run, memo, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' });
    // Preparing asks the visibility store, which may be down while the rest of Temporal works.
    const isStarted = await start().catch((error: unknown) =>
      grpcCodeOf(error) === grpc.invalidArgument ? this.prepare().then(start) : Promise.reject(error),
    );
    if (isStarted) {
      if (this.justStarted.size >= MAX_JUST_STARTED) this.justStarted.clear();
      this.justStarted.add(id);
      return 'started';
    }
    const stored = await this.read(id).catch(orIfNotFound(undefined));
    const firstArgs = stored && (stored.journal.firstArgs ?? packedArgs(this.client, stored.args));
    if (isDeepStrictEqual(firstArgs, packedArgs(this.client, args))) return 'exists';
    throw new SagaRejection('conflict', 'This id was used before, with other content');
  }

  exists(id: string): Promise<boolean> {
    return this.readAlone(id).then(() => true, orIfNotFound(false));
  }

  /** The state and the log, from event history. Needs no worker. */
  async state(id: string): Promise<SagaState> {
    return (await this.describe(id)).state;
  }

  /** The state, and the arguments that the saga was started with. */
  async describe(id: string): Promise<{ state: SagaState; args: unknown[] }> {
    const own = await this.readAlone(id);
    // What keeps a run from reading the earlier ones may keep us from it too, and its state says so.
    const run = await withOtherRuns(this.client, own).catch((error: unknown) =>
      own.journal.blocked ? own : Promise.reject(error),
    );
    const args = run.journal.firstArgs?.map((arg) => unpack(this.payloadConverter, arg)) ?? run.args;
    return { state: await stateOfRun(this.client, run), args };
  }

  /** The state as soon as the saga is confirmed or cancelled, or as it stands when the time is up. */
  wait(id: string, options?: WaitOptions): Promise<SagaState> {
    const isOurs = this.justStarted.delete(id);
    return waitForEnd(this.client, { id, isOurs, read: () => this.state(id) }, options);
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
    return countRows(this.client, `${await this.query()} AND ExecutionStatus = 'Running' AND ${inFlight}`);
  }

  /** Says `undoing` only when that is certain. Waits for a worker, and for the answer to a pivot. */
  async cancel(id: string): Promise<CancelAnswer> {
    for (;;) {
      const run = await this.read(id);
      if (run.journal.committed) return 'committed';
      if (run.stopped) {
        await takeOver(this.client, run);
        continue;
      }
      if (run.journal.reason) return 'undoing';
      if (run.closed) throw new SagaRejection('conflict', 'The run has ended');
      const sent = await sendUpdate<CancelAnswer>(this.client, id, updates.cancel);
      if (sent) return sent.answer;
    }
  }

  /** Tries what is open again, lifts a hold, and finishes a stopped run from its history. */
  async retry(id: string, request: Retry = {}): Promise<void> {
    const { unlessHeld, ...signature } = request;
    const run = await this.read(id);
    const { committed, finished, reason, entries } = run.journal;
    if (unlessHeld && isHeld(run.journal) && !finished) throw new SagaRejection('conflict', ON_HOLD);
    if (run.stopped) await takeOver(this.client, run, { action: 'retry', ...signature });
    else if (
      !run.closed &&
      !finished &&
      (committed || reason || Object.values(entries).some(isOutstanding))
    ) {
      await sendUpdate(this.client, id, updates.retry, request);
    }
  }

  /** Stops all tries until a retry. Resolves once none is running. */
  async hold(id: string, signature: Signature = {}): Promise<void> {
    const run = await this.read(id);
    if (run.stopped)
      await takeOver(this.client, run, isHeld(run.journal) ? undefined : { action: 'hold', ...signature });
    const current = await this.read(id);
    const { log } = await stateOfRun(this.client, current);
    const running = log.filter(({ outcome, error }) => outcome === 'running' && error);
    const request: Control = {
      ...signature,
      errors: running.map((entry) => ({ ...refOf(entry), error: entry.error })),
    };
    if (!(await sendUpdate(this.client, id, updates.hold, request)) && !run.stopped)
      throw new SagaRejection('conflict', 'Nothing is open');
    // A call of a stopped run reports to nobody, so all that can be done is to wait out its timeout.
    const busyUntil = current.start?.resumes?.busyUntil;
    while (busyUntil && Date.now() < Date.parse(busyUntil)) await setTimeout(100);
  }

  /** Records that a person settled a step. With an `outcome`, it also decides an approval. */
  async resolve(id: string, resolution: Resolution): Promise<void> {
    const { step, item, by, result } = resolution;
    const { stopped, journal } = await this.read(id);
    if (stopped) {
      const entries = Object.values(journal.entries).filter(
        (entry) => entry.step === step && entry.item === item,
      );
      if (!isHeld(journal) && !entries.some(isOutstanding))
        throw new SagaRejection('conflict', 'The run has stopped: hold or retry it first');
      // A new run must record it, and must call nobody before that.
      await this.hold(id, { by });
    }
    const request = { ...resolution, result: pack(this.payloadConverter, result).packed };
    if (!(await sendUpdate(this.client, id, updates.resolve, request)))
      throw new SagaRejection('conflict', 'Nothing is open');
  }

  private get payloadConverter() {
    return this.client.options.loadedDataConverter.payloadConverter;
  }

  private readAlone(id: string) {
    return readAlone(this.client, id, undefined, this.options.workflowType);
  }

  private async read(id: string) {
    return withOtherRuns(this.client, await this.readAlone(id));
  }

  private async query(status?: Status) {
    await this.prepare();
    const { workflowType, taskQueue } = this.options;
    const ours = `WorkflowType = ${quoted(workflowType)} AND TaskQueue = ${quoted(taskQueue)}`;
    return `${ours} AND ${await this.finder.withStatus(status)}`;
  }
}
