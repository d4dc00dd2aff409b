import { isDeepStrictEqual } from 'node:util';
import { status as grpcStatus } from '@grpc/grpc-js';
import type { Client, Workflow, WorkflowOptions } from '@temporalio/client';
import { bounded, mistakeIn, type Policy } from '../model/policy.js';
import {
  attributes,
  type CancelAnswer,
  type Delivery,
  type Resolution,
  type Retry,
  type Signature,
} from '../model/protocol.js';
import type { SagaState, Status } from '../model/state.js';
import type { Steps } from '../workflow/steps.js';
import { grpcCodeOf, orIfNotFound, SagaRejection } from '../history/errors.js';
import { Finder, IS_BUSY, IS_MOVING, IS_UNFINISHED, IS_WAITING, type Page } from '../history/list.js';
import { assertFits, deliver } from './deliver.js';
import { registerAttributes } from './namespace.js';
import { detailsOf, type SagaDetails } from '../history/details.js';
import { packedArgs, readAlone, withOtherRuns } from '../history/runs.js';
import { startRun } from './start.js';
import { Steering } from './steering.js';
import { countRows, quoted, searchablePrefix } from '../history/visibility.js';
import { Waits, type WaitOptions } from './wait.js';

const MAX_JUST_STARTED = 10_000;

export interface SagaClientOptions<W extends Workflow = Workflow> {
  /** The workflow's name, or the function itself, which also gives the client its types. */
  workflowType: string | W;
  /** Without one, the client reads and steers the type's sagas on every task queue, but starts none. */
  taskQueue?: string;
  /** Further task queues whose sagas it lists, as where a parent runs this type as its child. */
  alsoOn?: string[];
  /** Recorded with each start, so changing it affects no saga in flight. */
  policy?: Partial<Policy>;
  /** The saga's declared steps. Without them, express mode undoes every step after any refusal. */
  steps?: Steps;
}

/** A run that takes over from a stopped one keeps the summary, details, memo, search attributes and priority. */
export type StartOptions = Pick<
  WorkflowOptions,
  | 'staticSummary'
  | 'staticDetails'
  | 'memo'
  | 'typedSearchAttributes'
  | 'priority'
  | 'requestEagerStart'
  | 'workflowTaskTimeout'
>;

export interface ListFilter {
  status?: Status;
  /** Only the sagas with something in `waiting`. */
  waiting?: boolean;
  /** Only those that have something left to run, and need no attention. */
  moving?: boolean;
  /** Only those that do more than wait for a retry, an event, a person or the end of a cancel window. */
  busy?: boolean;
  /** Only those whose run is open, and has something left to do. */
  unfinished?: boolean;
  /** Only those whose run has completed, the latest first. */
  ended?: boolean;
  /** Only those whose id begins so. */
  idPrefix?: string;
}

type ValueOf<W extends Workflow> = Awaited<ReturnType<W>> extends { value?: infer Value } ? Value : unknown;

/**
 * Starts, reads and steers the sagas of one workflow type. A saga's id is its workflow id.
 * `new SagaClient<typeof ticketWorkflow>(…)` types its arguments and its value.
 */
export class SagaClient<W extends Workflow = Workflow> {
  private readonly workflowType: string;
  private readonly finder: Finder;
  private readonly steering: Steering;
  private readonly waits: Waits;
  private preparing?: Promise<void>;
  /** Run ids by saga id. They save a `wait` after a `start` one read, and the server another. */
  private readonly justStarted = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly options: SagaClientOptions<W>,
  ) {
    const mistake = mistakeIn(options.policy ?? {});
    if (mistake) throw new TypeError(`policy: ${mistake}`);
    this.workflowType =
      typeof options.workflowType === 'string' ? options.workflowType : options.workflowType.name;
    this.finder = new Finder(client);
    this.waits = new Waits(client);
    this.steering = new Steering(client, (id) => this.read(id));
  }

  /** Registers missing search attributes. Starting and listing call it themselves. */
  prepare(): Promise<void> {
    return (this.preparing ??= registerAttributes(this.client).catch((error: unknown) => {
      this.preparing = undefined;
      throw error;
    }));
  }

  /** Starts a saga at most once. The same id with other arguments is a `SagaRejection`. */
  async start(id: string, args: Parameters<W>, options?: StartOptions): Promise<'started' | 'exists'> {
    const { taskQueue, policy, steps } = this.options;
    if (!taskQueue) throw new TypeError('A SagaClient needs a taskQueue to start a saga');
    const memo = {
      sagaStartedAt: new Date().toISOString(),
      policy: policy && bounded(policy),
      steps: steps && policy?.mode === 'express' ? Object.keys(steps) : undefined,
    };
    const run = { sagaId: id, workflowType: this.workflowType, taskQueue, args };
    const start = () =>
      startRun(this.client.workflow, run, memo, { ...options, workflowIdReusePolicy: 'REJECT_DUPLICATE' });
    // Preparing asks the visibility store, which may be down while the rest of Temporal works.
    const runId = await start().catch((error: unknown) =>
      grpcCodeOf(error) === grpcStatus.INVALID_ARGUMENT ? this.prepare().then(start) : Promise.reject(error),
    );
    if (runId) {
      if (this.justStarted.size >= MAX_JUST_STARTED) this.justStarted.clear();
      this.justStarted.set(id, runId);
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

  /** The state, the arguments that the saga was started with, and what else its history tells. */
  async describe(id: string): Promise<SagaDetails<Parameters<W>>> {
    const own = await this.readAlone(id);
    // What keeps a run from reading the earlier ones may keep us from it too, and its state says so.
    const run = await withOtherRuns(this.client, own).catch((error: unknown) =>
      own.journal.blocked ? own : Promise.reject(error),
    );
    return (await detailsOf(this.client, run)) as SagaDetails<Parameters<W>>;
  }

  /**
   * The state as soon as the saga is confirmed or cancelled, or as it stands when the time is up. It has the
   * flow's `value` if the run has returned it by then.
   */
  wait(id: string, options?: WaitOptions): Promise<SagaState & { value?: ValueOf<W> }> {
    const ourRunId = this.justStarted.get(id);
    this.justStarted.delete(id);
    return this.waits.forEnd({ id, ourRunId, read: () => this.state(id) }, options);
  }

  /** A page of sagas, open ones first. Lists lag a little behind `state`. */
  async list({
    limit = 50,
    cursor,
    ...filter
  }: ListFilter & { limit?: number; cursor?: string } = {}): Promise<Page> {
    const { status, idPrefix = '' } = filter;
    const query = await this.query(filter);
    for (let from = cursor; ;) {
      const page = await this.finder.page(query, limit, from);
      const sagas = page.sagas.filter(
        (saga) => (!status || saga.status === status) && saga.id.startsWith(idPrefix),
      );
      if (sagas.length > 0 || !page.next) return { sagas, next: page.next };
      from = page.next;
    }
  }

  /** Every saga, or every one with a status. */
  async *all(status?: Status) {
    const query = await this.query({ status });
    const sagas = status === 'needs_attention' ? this.finder.allStopped(query) : this.finder.all(query);
    for await (const saga of sagas) {
      if (!status || saga.status === status) yield saga;
    }
  }

  /** How many sagas are `pending` or `compensating`. */
  async countInFlight(): Promise<number> {
    const filters = [
      await this.query(),
      `ExecutionStatus = 'Running' AND ${attributes.status.name} IN ('pending', 'compensating')`,
    ];
    return countRows(this.client, filters.join(' AND '));
  }

  /** How many runs match a filter. A saga that was taken over or reset may count twice. */
  async count(filter?: ListFilter): Promise<number> {
    return countRows(this.client, await this.query(filter));
  }

  /** How many sagas have something in `waiting`. */
  async countWaiting(): Promise<number> {
    return this.count({ waiting: true });
  }

  /** Gives an event step its value, or makes a pending step ask again now. It may come early, twice or late. */
  async deliver(id: string, delivery: Delivery): Promise<void> {
    await deliver(this.client, await this.read(id), delivery, this.options.steps);
  }

  /** Says `undoing` only when that is certain. Waits for a worker, and for the answer to a pivot. */
  cancel(id: string, signature?: Signature): Promise<CancelAnswer> {
    return this.steering.cancel(id, signature);
  }

  /** Tries what is open again, lifts a hold, and finishes a stopped run from its history. */
  retry(id: string, request?: Retry): Promise<void> {
    return this.steering.retry(id, request);
  }

  /** Stops all tries until a retry. Resolves once none is running. */
  hold(id: string, signature?: Signature): Promise<void> {
    return this.steering.hold(id, signature);
  }

  /** Records that a person settled a step. With an `outcome`, it also decides an approval. */
  async resolve(id: string, resolution: Resolution): Promise<void> {
    if (resolution.outcome === 'done') assertFits(this.options.steps?.[resolution.step], resolution.result);
    return this.steering.resolve(id, resolution);
  }

  private readAlone(id: string) {
    return readAlone(this.client, id, undefined, this.workflowType);
  }

  private async read(id: string) {
    return withOtherRuns(this.client, await this.readAlone(id));
  }

  private async query({ status, waiting, moving, busy, unfinished, ended, idPrefix = '' }: ListFilter = {}) {
    await this.prepare();
    const { taskQueue, alsoOn = [] } = this.options;
    const filters = [
      `WorkflowType = ${quoted(this.workflowType)}`,
      taskQueue && `TaskQueue IN (${[taskQueue, ...alsoOn].map(quoted).join(', ')})`,
      await this.finder.withStatus(status),
      waiting && IS_WAITING,
      moving && IS_MOVING,
      busy && IS_BUSY,
      unfinished && `${IS_UNFINISHED} AND ExecutionStatus = 'Running'`,
      ended && `ExecutionStatus = 'Completed'`,
      searchablePrefix(idPrefix) && `WorkflowId STARTS_WITH ${quoted(searchablePrefix(idPrefix))}`,
    ];
    return filters.filter(Boolean).join(' AND ');
  }
}
